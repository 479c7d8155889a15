"""A folder with one JSON file for each template. Other processes, and people, may edit it too."""

import json
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from gateway_common.config import describe_problems
from gateway_common.errors import ToolError
from gateway_common.files import write_atomically
from gateway_common.templates.template import Template, now
from gateway_common.web.charset import decode

_ID = re.compile(r"\w[\w .()-]{0,99}")
_LOCK_SECONDS = 15


class Store:
    """The methods block, so call them in a thread."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().absolute()

    def create(self, template: Template, unique: bool) -> Template:
        template.template_id = str(uuid.uuid4())
        template.created_at = template.updated_at = now()
        with self._locked():
            if unique and any(template.name in (each.name, each.template_id) for each in self.all()[0]):
                problem = f"There is already a template called {template.name!r}."
                raise ToolError("template_exists", f"{problem} Choose another name.")
            self._write(template)
        return template

    def get(self, reference: str) -> Template:
        with self._errors():
            return _read(self._find(reference))

    def edit(self, reference: str, change: Callable[[Template], None]) -> Template:
        with self._locked():
            template = self.get(reference)
            change(template)
            template.version += 1
            template.updated_at = now()
            self._write(template)
        return template

    def delete(self, reference: str) -> str:
        with self._locked():
            path = self._find(reference)
            path.unlink()
        return path.stem

    def all(self) -> tuple[list[Template], list[str]]:
        """The templates, oldest first, and what is wrong with each file that is not one."""
        templates, problems = [], []
        for path in sorted(self.folder.glob("[!.]*.json")):
            try:
                with self._errors():
                    templates.append(_read(path))
            except ToolError as error:
                problems.append(error.message)
        return sorted(templates, key=lambda template: template.created_at), problems

    def _find(self, reference: str) -> Path:
        """By id, or else by name."""
        for spelling in (reference, reference.lower()):
            if _ID.fullmatch(spelling) and self._path(spelling).is_file():
                return self._path(spelling)
        named = [each.template_id for each in self.all()[0] if reference in (each.name, each.template_id)]
        if len(named) > 1:
            advice = f"Give one of their ids: {', '.join(named[:10])}."
            raise ToolError("ambiguous_template", f"{len(named)} templates are called {reference!r}. {advice}")
        if not named:
            raise ToolError("template_not_found", f"Template not found: {reference[:100]!r}. See list_templates.")
        return self._path(named[0])

    def _path(self, template_id: str) -> Path:
        return self.folder / f"{template_id}.json"

    def _write(self, template: Template) -> None:
        document = template.model_dump() | {"regions": [r.model_dump(exclude_defaults=True) for r in template.regions]}
        text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
        write_atomically(self._path(template.template_id), text.encode())

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._errors():
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock").acquire(_LOCK_SECONDS, poll_interval=0.01):
                yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise ToolError("timeout", f"Another process keeps {self.folder} locked. Try again.") from None
        except OSError as error:
            problem = f"{error.filename or self.folder} cannot be used: {error.strerror}."
            raise ToolError("file_error", f"{problem} Check it, and templates_dir in this server's config.") from None


def _read(path: Path) -> Template:
    try:
        template = Template.model_validate_json(decode(path.read_bytes()))
    except ValidationError as error:
        if any(problem["loc"] == ("format",) for problem in error.errors()):
            raise ToolError("invalid_template", f"{path} has a newer format. Update this server.") from None
        raise ToolError("invalid_template", f"{path} is no template: {describe_problems(error)}. Mend it.") from None
    template.template_id = path.stem  # So that a copied file is a template of its own.
    return template
