"""The `gateway` command. Commands are thin, and import what they need when they run."""

import sys

__all__ = ["main"]

_VALUED = ("--config", "--home", "--expose", "--profile", "--reply-within", "--transport")


def main() -> None:
    if (given := _relay_options(sys.argv[1:])) is not None:
        from gateway.daemon.relay import relay

        seconds = float(given["--reply-within"]) if "--reply-within" in given else None
        options = {"expose": given.get("--expose"), "profile": given.get("--profile"), "reply_within": seconds}
        relay(given.get("--config"), given.get("--home"), options)
        sys.argv.remove("--shared")  # There can be no daemon, so this process serves.
    from gateway.cli.app import main

    main()


def _relay_options(arguments: list[str]) -> dict[str, str] | None:
    """Those of a plainly right `serve --shared`, which every client window runs, and which need not wait for Typer."""
    given, others, words = {}, [], iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in _VALUED:
            given[name] = value if equals else next(words, "")
        else:
            others.append(word)
    is_right = (
        sorted(others) == ["--shared", "serve"]
        and all(given.values())
        and given.get("--transport", "stdio") == "stdio"
        and given.get("--expose", "all") in ("all", "search")
        and given.get("--reply-within", "0").replace(".", "", 1).isdecimal()
    )
    return given if is_right else None
