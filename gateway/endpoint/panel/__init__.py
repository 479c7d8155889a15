"""The panel: one page, and the actions behind it.

Each screen has a module in `screens/` with its actions, and a folder in `static/` with its markup, styles and scripts.
What they share is in `screen.py` and `static/shell/`.
"""
