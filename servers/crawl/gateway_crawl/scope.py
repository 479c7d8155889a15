"""Which addresses belong to a crawl."""

import re
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from gateway_common.errors import ToolError
from gateway_crawl.addresses import is_document, origin_of
from gateway_crawl.plan import Plan

_FILE_NAME = re.compile(r"\.[a-z]{2,5}$", re.IGNORECASE)  # Not the ending of /docs/3.11.
_REGULAR_EXPRESSION = re.compile(r"^\^|\$$|\\|/\.[*+]|^\.\*|\(.*\|.*\)")


def check_patterns(patterns: list[str] | str) -> list[str]:
    """A regular expression would silently match nothing."""
    listed = [each.strip() for each in ([patterns] if isinstance(patterns, str) else patterns) if each.strip()]
    if wrong := next(filter(_REGULAR_EXPRESSION.search, listed), None):
        advice = "Write a part of the address, such as /blog/, or a pattern with *, such as /blog/*.html."
        raise ToolError("invalid_arguments", f"{wrong[:100]!r} looks like a regular expression. {advice}")
    return listed


def folder_for(asked: str, reached: str) -> str:
    """The folder to stay under, for a start address whose redirects ended at `reached`. It ends with a slash."""
    wanted, final = _folder(urlsplit(asked).path), urlsplit(reached)
    path = wanted if f"{final.path}/".startswith(wanted) else _folder(final.path)
    return f"{final.scheme}://{final.netloc}{path}"


def _folder(path: str) -> str:
    parent, _, name = path.rpartition("/")
    return f"{path}/" if name and not _FILE_NAME.search(name) else f"{parent}/"


class Scope:
    def __init__(self, folder: str, plan: Plan) -> None:
        self.folder = folder
        self.origin = origin_of(folder)
        self._host = folder.split("/", 3)[2].removeprefix("www.")
        self._plan = plan

    def respelled(self, url: str) -> str:
        """Sites link to themselves with and without `www.` and `https`."""
        _, _, host, rest = url.split("/", 3)
        return f"{self.origin}/{rest}" if host.removeprefix("www.") == self._host else url

    def is_on_site(self, url: str) -> bool:
        return url.startswith(f"{self.origin}/")

    def is_under(self, url: str) -> bool:
        """A server that ignores case has links in any."""
        return f"{url.partition('?')[0]}/".lower().startswith(self.folder.lower())

    def is_under_elsewhere(self, url: str) -> bool:
        """Whether only its host keeps it out, as in the sitemap of a site that has moved or is served as a copy."""
        return not self.is_on_site(url) and self.is_under(self.origin + url.removeprefix(origin_of(url)))

    def reaches(self, url: str) -> bool:
        """Whether a page's link to it is followed. Documents are mostly kept apart from pages, as in `/uploads`."""
        return self.is_under(url) or ((self._plan.external_documents or self.is_on_site(url)) and is_document(url))

    def excludes(self, url: str) -> bool:
        return self._matches(url, self._plan.exclude)

    def keeps(self, url: str) -> bool:
        """Other pages are read only for their links."""
        return (not self._plan.include or self.names(url)) and not self.excludes(url)

    def names(self, url: str) -> bool:
        return self._matches(url, self._plan.include)

    def _matches(self, url: str, patterns: list[str]) -> bool:
        if not patterns:
            return False
        path = url.split("/", 3)[3]
        forms = {form for each in (url, f"/{path}", path, url.removeprefix(self.folder)) for form in _spellings(each)}
        forms |= {f"/{form}" for form in _spellings(url.removeprefix(self.folder))}
        return any(_fits(pattern, forms, f"/{path}") for pattern in patterns)


def _spellings(address: str) -> set[str]:
    return {address, unquote(address), address.partition("?")[0]}


def _fits(pattern: str, forms: set[str], path: str) -> bool:
    if "*" in pattern:
        glob = pattern.replace("[", "[[]").replace("?", "[?]")
        return any(fnmatchcase(form, glob) for form in forms)
    # Or `docs` would match every page of docs.example.com.
    return any(pattern in form for form in (forms if "://" in pattern else _spellings(path)))
