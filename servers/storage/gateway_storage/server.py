"""The storage server: its toolsets, in the order in which they are listed."""

from contextlib import nullcontext

from gateway_common.server import serve
from gateway_storage.settings import Settings
from gateway_storage.state import State
from gateway_storage.tools import files, kv, mongo, records, sql

TOOLSETS = [records.tools, sql.tools, kv.tools, mongo.tools, files.tools]


def main() -> None:
    serve("storage", TOOLSETS, settings=Settings, lifespan=lambda settings: nullcontext(State(settings)))
