"""The shared gateway: one daemon for each user, home and config, and the relays by which clients reach it.

A relay starts with every client window. So `relay`, `session`, `attaching`, `channel` and `records` import only light
parts of the standard library, and nothing that does more.
"""
