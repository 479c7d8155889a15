class ModelUnavailable(Exception):
    """Search by meaning cannot run. The message gives the cause and the next step, and ends up in a note."""


class SearchFailed(Exception):
    """The search process gave no ranking. Its text says why, as the middle of a sentence."""


def first_line(error: BaseException | str) -> str:
    """Libraries explain at length, and a note goes into a model's context."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0][:200].rstrip(".")
