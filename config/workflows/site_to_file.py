"""Put a whole blog or website, with the PDFs and other documents that it links to, in one Markdown file."""

INPUTS = {
    "url": {"type": "string", "description": "Where the site starts"},
    "file": {
        "type": "string",
        "default": "site.md",
        "description": "In the export folder. It is replaced",
    },
    "exclude": {
        "type": "array",
        "items": {"type": "string"},
        "default": ["*/tag/*", "*/category/*", "*/author/*"],
        "description": "Addresses to leave out. By default, a blog's lists of the same posts",
    },
}

name = "file:" + inputs["url"][-190:]
site = await call("crawl.crawl", url=inputs["url"], name=name, exclude=inputs["exclude"], external_documents=True)
saved = await call("crawl.export", name=name, path=inputs["file"], format="markdown", overwrite=True)
{
    "path": saved["path"],
    "pages": saved["count"],
    "complete": site["complete"],
    "failures": len(site["failed"]),
    "first_failures": site["failed"][:10],
}
