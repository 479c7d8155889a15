"""A file for each template, with samples of what it last read."""

import threading
from pathlib import Path

from pydantic import ValidationError

from gateway_common.errors import ToolError
from gateway_common.files import write_atomically
from gateway_templates.repair.samples import LastRead


class Memory:
    """The methods block, so call them in a thread. Of two processes that write at once, one's samples are kept."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()

    def get(self, template_id: str) -> LastRead:
        """A damaged file counts as none, since the next page that is read fills it again."""
        path = self._path(template_id)
        try:
            return LastRead.model_validate_json(path.read_bytes())
        except OSError:
            return LastRead()
        except ValidationError as error:
            if any(problem["loc"] == ("format",) for problem in error.errors()):
                raise ToolError("invalid_template", f"{path} has a newer format. Update this server.") from None
            return LastRead()

    def add(self, template_id: str, read: LastRead) -> list[str]:
        """Gives warnings, because a page that was read well must not fail over this."""
        try:
            with self._lock:
                earlier = self.get(template_id)
                if (merged := read.after(earlier)) != earlier:
                    write_atomically(self._path(template_id), merged.model_dump_json().encode(), private=True)
        except (OSError, ToolError) as error:
            return [f"These values could not be kept for repair_template: {error}"]
        return []

    def forget(self, template_id: str) -> None:
        self._path(template_id).unlink(missing_ok=True)

    def _path(self, template_id: str) -> Path:
        return self._folder / f"{template_id}.json"
