"""Answer a question from a whole documentation site: crawl it, and give the best passages with their addresses."""

INPUTS = {
    "url": {"type": "string", "description": "Where the documentation starts"},
    "question": {"type": "string"},
    "limit": {"type": "integer", "default": 3, "description": "The most passages to give"},
    "refresh": {
        "type": "boolean",
        "default": False,
        "description": "Update a site that is already stored",
    },
}

stored = (await call("crawl.list"))["crawls"]
site = next((each for each in stored if each["url"].rstrip("/") == inputs["url"].rstrip("/")), None)
if site is None or not site["complete"] or inputs["refresh"]:
    site = await call("crawl.crawl", url=inputs["url"], name=site and site["name"])
    if site["failed"]:
        print(len(site["failed"]), "addresses failed, such as", site["failed"][0])
else:
    print(f"From the stored crawl {site['name']!r} of {site['crawled_at']}, with whatever filters that had.")

found = await call("crawl.search", name=site["name"], query=inputs["question"], limit=inputs["limit"])
{"passages": found["passages"], "pages": site["pages"], "complete": site["complete"]}
