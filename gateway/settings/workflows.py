"""How a workflow is written, and where the config's workflows are found."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from gateway.errors import ConfigError, nearest
from gateway.settings.documents import explain, read_document
from gateway.settings.home import shipped
from gateway.settings.scripts import SUFFIX, Script, read_script

FOLDER = "workflows"
_SUFFIXES = (".json", ".jsonc", ".json5", SUFFIX)


class _Strict(BaseModel):
    # Built at first use, since most configs have no workflow.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, defer_build=True)


class Range(_Strict):
    """Whole numbers, with both ends included."""

    from_: int | str = Field(1, alias="from", description="The first number.")
    to: int | str = Field(description="The last number.")
    step: int | str = Field(1, description="The difference between two numbers.")


class Step(_Strict):
    """One step of a workflow. It has a `tool`, `steps` of its own, a `value`, or only an `assert`."""

    name: str | None = Field(None, description="For progress and error messages.")
    tool: str | None = Field(None, description="The tool to call, which may be another workflow.")
    arguments: dict[str, Any] | str = Field({}, description="The tool's arguments. One that is null is left out.")
    steps: list[Step] = Field([], description="A group, whose result is that of its last step, or `value`.")
    value: Any = Field(None, description="A result that needs no tool.")
    output: str | None = Field(None, pattern=r"^[A-Za-z_]\w*$", description="The name that later steps know it by.")
    when: str | bool = Field(True, description="The step is skipped unless this holds.")
    assert_: str | None = Field(None, alias="assert", description="The step fails unless this holds of its `result`.")
    message: str | None = Field(None, description="What to say when `assert` or `until` does not hold.")
    for_each: str | list[Any] | Range | None = Field(None, description="Run once for each `item`, giving a list.")
    as_: str = Field("item", alias="as", pattern=r"^[A-Za-z_]\w*$", description="Another name for `item`.")
    parallel: int = Field(1, ge=1, le=32, description="How many items run at once.")
    repeat: int | None = Field(None, ge=1, le=1000, description="Run up to this many times.")
    until: str | None = Field(None, description="Ends `repeat`. The step fails if it never holds.")
    delay: float = Field(0, ge=0, le=600, description="Seconds between repeats.")
    collect: bool = Field(False, description="Give the results of all repeats, not only the last.")
    on_error: Step | None = Field(None, description="Runs in place of a failure, and can read `error`.")

    @property
    def has_value(self) -> bool:
        return "value" in self.model_fields_set

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tool and (self.steps or self.has_value):
            raise ValueError("a step with a 'tool' cannot also have 'steps' or a 'value'")
        if not (self.tool or self.steps or self.has_value or self.assert_):
            raise ValueError("a step needs a 'tool', 'steps', a 'value' or an 'assert'")
        if self.until and not self.repeat:
            raise ValueError("'until' needs 'repeat', the most times to try")
        return self


class Definition(_Strict):
    """A workflow, under `workflows` or in a file of its own."""

    format: Literal[1] = Field(1, description="The version of this format.")
    name: str | None = Field(None, description="For messages. The tool is named after its key or its file.")
    description: str = Field("", description="What it does. Search uses it.")
    input_schema: dict[str, Any] = Field(
        {"type": "object"},
        validation_alias=AliasChoices("inputSchema", "inputs", "input"),
        description="A JSON Schema of the inputs, whose defaults are applied.",
    )
    steps: list[Step] = Field(min_length=1, description="They run in order.")
    output: Any = Field(None, description="The workflow's result. Default: that of the last step.")


Written = Definition | Script


def parse(raw: Any) -> Definition:
    try:
        return Definition.model_validate(raw)
    except ValidationError as error:
        raise ConfigError(explain(error)) from None


def read_workflow(path: Path) -> Written:
    return read_script(path) if path.suffix.lower() == SUFFIX else parse(read_document(path))


def examples() -> dict[str, Path]:
    return {path.stem: path for path in files_in(shipped("config"))}


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in (folder / FOLDER).glob("[!.]*") if path.suffix.lower() in _SUFFIXES)


def load_workflows(declared: Any, folder: Path) -> Iterator[tuple[str, Written | str]]:
    """Each by its name, or in its place what is wrong with it."""
    if not isinstance(declared, Mapping):
        raise ConfigError("'workflows' must be an object with one entry for each workflow's name.")
    found: dict[str, str] = {}
    for path in files_in(folder):  # They are sorted, so a script comes after a JSON file of its name.
        if path.suffix.lower() == SUFFIX and path.stem in found:
            yield path.name, f"{found[path.stem]} has the same name; rename one of them"
        else:
            found[path.stem] = str(path)
    for name, entry in (found | dict(declared)).items():
        try:
            yield name, _read_entry(entry, folder)
        except ConfigError as error:
            yield name, str(error).rstrip(".")


def _read_entry(entry: Any, folder: Path) -> Written:
    if isinstance(entry, str):
        return read_workflow(folder / entry)
    if isinstance(entry, dict) and entry.keys() == {"use"}:
        known, name = examples(), str(entry["use"])
        if name not in known:
            raise ConfigError(f"'use' names no example; choose from {', '.join(nearest(name, known) or known)}")
        return read_workflow(known[name])
    return parse(entry)
