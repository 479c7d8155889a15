"""What changed in a page. A worker does this, since comparing long texts can be slow."""

import difflib


def difference(before: str, after: str) -> str:
    return "\n".join(difflib.unified_diff(before.splitlines(), after.splitlines(), "before", "after", n=2, lineterm=""))
