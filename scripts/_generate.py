"""The work of scripts/generate, inside the project's environment."""

import argparse
import asyncio
import functools
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import _references
from _environment import ROOT

from gateway import Gateway
from gateway.runtime.snapshot import Snapshot
from gateway.settings.manifests import Manifest, manifests
from gateway.settings.models import ConfigFile


async def bundled_snapshot(manifest: Manifest) -> Snapshot:
    """It runs from the checkout, which is what its install will hold."""
    from_checkout = {"command": sys.executable, "args": ["-m", f"gateway_{manifest.name}"], "startTimeout": 120}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        config.write_text(json.dumps({"mcpServers": {"it": from_checkout}}))
        gateway = Gateway.from_config(config, home=folder)
        try:
            await gateway.manager.start("it", gateway.caller)
            snapshot = gateway.registry.servers["it"].snapshots.snapshot
            assert snapshot
            return snapshot
        finally:
            await gateway.close()


def third_party_snapshot(manifest: Manifest) -> Snapshot:
    """It runs as in the differential test: at its manifest's version, with dummy keys and no network."""
    sys.path.insert(0, str(ROOT))
    from tests.interop.cases import CASES
    from tests.support.third_party import KEPT_INSTALLS, Bench, listing

    case = next(case for case in CASES if case.name == manifest.name)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(case, Path(folder), Path(os.environ.get(KEPT_INSTALLS) or Path(folder, "installs"))).install()
        with bench.direct() as client:
            return bench.snapshot_to_ship(listing(client))


def as_compact_json(snapshot: Snapshot) -> str:
    """One line for each tool, prompt or resource, which is small and still shows in a diff what has changed."""
    dumps = functools.partial(json.dumps, separators=(",", ":"), ensure_ascii=False)
    fields = [
        f'"{key}":' + ("[\n" + ",\n".join(map(dumps, value)) + "\n]" if isinstance(value, list) else dumps(value))
        for key, value in {"format": snapshot.format, **snapshot.model_dump(exclude_defaults=True)}.items()
    ]
    return "{\n" + ",\n".join(fields) + "\n}\n"


def as_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def files(names: list[str]) -> Iterator[tuple[str, str]]:
    known = manifests()
    for manifest in [known[name] for name in names] or [one for one in known.values() if one.bundled]:
        path = f"registry/snapshots/{manifest.name}.json"
        if manifest.bundled:
            snapshot = asyncio.run(bundled_snapshot(manifest))
            yield path, as_json(snapshot.model_dump())
            yield f"docs/reference/tools/{manifest.name}.md", _references.tools(manifest, snapshot)
        elif manifest.listing:
            yield path, as_compact_json(third_party_snapshot(manifest))
    yield "docs/reference/servers.md", _references.servers([one for one in known.values() if one.package])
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


if __name__ == "__main__":
    main()
