"""Turns a typed function into a tool."""

import base64
import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Generic, Protocol, TypeVar, get_args, get_origin, get_type_hints

import mcp_types as types
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model

from gateway_common.config import describe_problems
from gateway_common.errors import ToolError
from gateway_common.schemas import input_schema, output_schema

State = TypeVar("State")
Function = TypeVar("Function", bound=Callable[..., Awaitable[Any]])


class Progress(Protocol):
    async def __call__(self, progress: float, total: float | None = None, message: str | None = None) -> None: ...


@dataclass(frozen=True)
class Call(Generic[State]):
    """The call in hand. A tool asks for it with a parameter of this type, which clients do not see."""

    state: State
    """What the server's lifespan yielded."""
    caller: str | None
    """Who is calling, where the gateway knows. Keep sessions and other private state apart by it."""
    progress: Progress
    """Reports progress, which also renews the gateway's timeout."""
    images: list[types.ImageContent] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    window: str | None = None
    """Which of the caller's clients is calling, where several share the gateway's daemon."""

    def warn(self, *warnings: str) -> None:
        """Say that the result is partial or doubtful, and what to do next.

        A warning joins the result's own `warnings` list if it has one, and is otherwise a further text block.
        """
        self.warnings.extend(warning for warning in warnings if warning not in self.warnings)

    def attach_image(self, data: bytes, mime_type: str = "image/png") -> None:
        """Add an image block to the result, after its text."""
        self.images.append(types.ImageContent(data=base64.b64encode(data).decode(), mime_type=mime_type))


@dataclass(frozen=True)
class Example:
    """Arguments, and the value that they give. Keys whose values vary may be left out of `output`."""

    input: dict[str, Any]
    output: Any


class Tool:
    def __init__(
        self, function: Callable[..., Awaitable[Any]], annotations: types.ToolAnnotations, facts: dict[str, Any]
    ) -> None:
        hints = get_type_hints(function, include_extras=True)
        self.name = function.__name__.removesuffix("_")
        self._function = function
        self._returns: TypeAdapter[Any] = TypeAdapter(hints.pop("return"))
        self._call_parameters = [name for name, hint in hints.items() if (get_origin(hint) or hint) is Call]
        parameters = inspect.signature(function).parameters
        self._arguments = _arguments_model(
            [
                parameter.replace(annotation=hints[name])
                for name, parameter in parameters.items()
                if name not in self._call_parameters
            ]
        )
        self.listing = types.Tool(
            name=self.name,
            description=" ".join((function.__doc__ or "").split()),
            input_schema=input_schema(self._arguments),
            output_schema=output_schema(self._returns),
            annotations=annotations,
            _meta={"gateway/tool": facts},
        )

    async def run(self, arguments: dict[str, Any], call: Call[Any]) -> dict[str, Any]:
        """Validate the arguments, call the function, and give its value as structured content."""
        keywords = self._validate(arguments) | dict.fromkeys(self._call_parameters, call)
        value = self._returns.dump_python(await self._function(**keywords), mode="json", by_alias=True)
        return value if isinstance(value, dict) and not self._looks_wrapped(value) else {"result": value}

    def _looks_wrapped(self, value: dict[str, Any]) -> bool:
        """Whether free-form data happens to be `{"result": ...}`, and would lose a level when unwrapped."""
        properties = (self.listing.output_schema or {})["properties"]
        return value.keys() == {"result"} and properties.get("result", {}) == {}

    def _validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            validated = self._arguments.model_validate(arguments)
        except ValidationError as error:
            names = ", ".join(self.listing.input_schema["properties"]) or "no arguments"
            raise ToolError("invalid_arguments", f"{describe_problems(error)}. {self.name} takes {names}.") from None
        return {name.removeprefix("argument_"): value for name, value in validated}


def _arguments_model(parameters: list[inspect.Parameter]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for parameter in parameters:
        hint = parameter.annotation
        notes = [note for note in get_args(hint)[1:] if isinstance(note, str)] if get_origin(hint) is Annotated else []
        options: dict[str, Any] = {"description": notes[-1]} if notes else {}
        if parameter.default is not parameter.empty:
            options["default"] = parameter.default
        # The prefix frees names that BaseModel uses, such as `schema`. A client sees `from_` as `from`.
        fields[f"argument_{parameter.name}"] = (hint, Field(alias=parameter.name.removesuffix("_"), **options))
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


class Toolset:
    """The tools of one module, all in one category."""

    def __init__(self, category: str) -> None:
        self.category = category
        self.tools: list[Tool] = []

    def tool(
        self,
        *,
        read_only: bool,
        open_world: bool,
        time_ms: int,
        examples: Sequence[Example],
        destructive: bool = True,
        idempotent: bool | None = None,
        cpu_intensive: bool = False,
        requires_auth: bool = False,
    ) -> Callable[[Function], Function]:
        """Offer an async function as a tool, described by its docstring.

        Describe each parameter as `Annotated[int, "What it means"]`. `open_world` is true of a tool that can reach the
        web. `destructive` matters only for one that is not `read_only`, and `idempotent` defaults to `read_only`.
        """
        annotations = types.ToolAnnotations(
            read_only_hint=read_only,
            destructive_hint=destructive and not read_only,
            idempotent_hint=read_only if idempotent is None else idempotent,
            open_world_hint=open_world,
        )
        facts = {
            "category": self.category,
            "cost": {"time_ms": time_ms, "cpu_intensive": cpu_intensive},
            "requires_auth": requires_auth,
            "examples": [asdict(example) for example in examples],
        }

        def register(function: Function) -> Function:
            self.tools.append(Tool(function, annotations, facts))
            return function

        return register
