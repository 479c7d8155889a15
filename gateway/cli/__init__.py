"""The `gateway` command. Commands are thin, and import what they need when they run."""

from gateway.cli.app import main

__all__ = ["main"]
