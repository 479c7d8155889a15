"""Reads pages for every bundled server, so that no two tools read the same text, link, price or date differently.

A server depends on the extras of this package that it uses: `reading` for trees, text, selectors, links and Markdown,
`articles` for main content, and `dates`. Import from the modules, so that a worker loads only what it needs.
"""
