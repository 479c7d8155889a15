"""The `gateway_*` tools, which are the same on every route."""
