"""Reads PDF, Word, Excel, PowerPoint, OpenDocument and EPUB files, for a server that has the extra `documents`.

`formats.is_document(data)` says whether bytes are one, and `await reader.read_document(data, settings)` gives its
Markdown and warnings. Import from the modules, so that a worker loads only what it needs.
"""
