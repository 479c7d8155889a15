"""A server that uses each feature of `gateway_common`."""

from contextlib import asynccontextmanager
from typing import Annotated, Any

import anyio
from pydantic import BaseModel

from gateway_common.config import CommaList, Env, ServerSettings, data_dir
from gateway_common.errors import ToolError
from gateway_common.server import serve
from gateway_common.tools import Call, Example, Toolset

tools = Toolset("sample")
plain = {"read_only": True, "open_world": False, "time_ms": 1}


class Settings(ServerSettings):
    size: Annotated[int, Env("SAMPLE_SIZE")] = 1
    names: Annotated[CommaList, Env("SAMPLE_NAMES")] = ()


class Tree(BaseModel):
    title: str
    message: int = 0
    children: list["Tree"] = []


@asynccontextmanager
async def lifespan(settings):
    yield settings
    (data_dir("sample") / "closed").touch()


@tools.tool(**plain, examples=[Example({"value": [1]}, [1])])
async def echo(value: Annotated[Any, "Anything."]) -> Any:
    """Give the value back."""
    return value


@tools.tool(**plain, examples=[Example({"schema": {"title": "a"}, "from": "b"}, {"title": "b"})])
async def plant(schema: Annotated[Tree, "A branch."], from_: Annotated[str, "The root's title."]) -> Tree:
    """Put a branch under a new root."""
    return Tree(title=from_, children=[schema])


@tools.tool(**plain, examples=[Example({}, {"caller": None})])
async def inspect(call: Call[Settings]) -> dict[str, Any]:
    """Report on the call, with progress and a picture."""
    await call.progress(1, 2, "half")
    call.attach_image(b"pixels")
    return {"caller": call.caller, "size": call.state.size, "names": list(call.state.names)}


@tools.tool(read_only=False, open_world=False, time_ms=1, examples=[Example({"how": "not"}, None)])
async def fail(how: Annotated[str, "The way to fail."]) -> None:
    """Fail inside a task group."""

    async def task():
        if how == "coded":
            raise ToolError("out_of_tea", "Make more.", {"cups": 0})
        if how == "cut":
            raise ToolError("out_of_tea", "Make \ud83c", {"cups": "\ud83c"})
        if how == "bug":
            raise KeyError("hunter2")

    async with anyio.create_task_group() as group:
        group.start_soon(task)


if __name__ == "__main__":
    serve("sample", [tools], settings=Settings, lifespan=lifespan)
