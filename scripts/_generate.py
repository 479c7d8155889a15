"""The work of scripts/generate, inside the project's environment."""

import argparse
import asyncio
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import _references
from _environment import ROOT

from gateway import ConsentAnswer, ConsentRequest, Gateway
from gateway.runtime.snapshot import Snapshot
from gateway.settings.manifests import Manifest, manifests
from gateway.settings.models import ConfigFile


async def say_yes(request: ConsentRequest) -> ConsentAnswer:
    return ConsentAnswer(install=True)


async def snapshot_of(manifest: Manifest) -> Snapshot:
    """A bundled server runs from the checkout, which is what its install will hold."""
    from_checkout = {"command": sys.executable, "args": ["-m", f"gateway_{manifest.name}"], "startTimeout": 120}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        config.write_text(
            json.dumps({"mcpServers": {"it": from_checkout if manifest.bundled else {"use": manifest.name}}})
        )
        gateway = Gateway.from_config(config, home=folder, on_consent=say_yes)
        try:
            await gateway.manager.start("it", gateway.caller)
            snapshot = gateway.registry.servers["it"].snapshots.snapshot
            assert snapshot
            return snapshot
        finally:
            await gateway.close()


def as_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def files(names: list[str]) -> Iterator[tuple[str, str]]:
    known = manifests()
    for manifest in [known[name] for name in names] or [one for one in known.values() if one.bundled]:
        snapshot = asyncio.run(snapshot_of(manifest))
        yield f"registry/snapshots/{manifest.name}.json", as_json(snapshot.model_dump())
        if manifest.bundled:
            yield f"docs/reference/tools/{manifest.name}.md", _references.tools(manifest, snapshot)
    if not names:
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **ConfigFile.model_json_schema()}
        yield "config/mcp_config.schema.json", as_json(schema)
        yield "docs/reference/config.md", _references.config(schema)
        yield "docs/reference/cli.md", _references.cli()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/generate")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these servers' files")
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a file is stale")
    options = parser.parse_args()
    if unknown := set(options.names) - set(manifests()):
        parser.error(f"registry/ has no manifest for {', '.join(sorted(unknown))}")
    stale = []
    for name, text in files(options.names):
        path = ROOT / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            stale.append(name)
            if not options.check:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
                print(f"Wrote {name}")
    if stale and options.check:
        sys.exit(f"Stale: {', '.join(stale)}. Run scripts/generate.")


main()
