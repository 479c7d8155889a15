"""Chains of tool calls: declared in JSON, written by a model, or written in Python."""
