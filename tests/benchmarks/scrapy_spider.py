"""The spider that `crawl.py` compares with: `python scrapy_spider.py PACKAGES URL FILE`."""

import site
import sys

site.addsitedir(sys.argv[1])  # After the project's packages, so that the conversion uses the same libraries.

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

from gateway_common.reading.article import main_text, title_of
from gateway_common.reading.page import Page

_, _, start, output = sys.argv


class Spider(scrapy.Spider):
    name = "manual"
    start_urls = (start,)
    links = LinkExtractor(allow=rf"^{start}.*\.html")

    def parse(self, response):
        tree = Page(response.text, response.url).parse()
        title = title_of(tree)
        yield {"url": response.url, "title": title, "markdown": main_text(tree, title, response.url, "markdown")}
        yield from response.follow_all(self.links.extract_links(response))


settings = {
    "FEEDS": {output: {"format": "jsonlines"}},
    "ROBOTSTXT_OBEY": True,
    "DOWNLOAD_DELAY": 0,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "TELNETCONSOLE_ENABLED": False,
    "LOG_LEVEL": "ERROR",
}
process = CrawlerProcess(settings)
process.crawl(Spider)
process.start()
