"""Finding, starting and stopping programs, so that none outlives the gateway."""
