"""Finding tools by meaning, by keywords and by name."""

from ._documents import Document, Hit, Ranking
from ._errors import SearchFailed
from ._search import ToolSearch

__all__ = ["Document", "Hit", "Ranking", "SearchFailed", "ToolSearch"]
