"""Managing servers and clients, for the command line, the panel and the `gateway_*` tools alike."""
