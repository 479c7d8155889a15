"""Watching the gateway from outside: metrics, traces and the record of calls."""
