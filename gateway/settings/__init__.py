"""Config files, variables and manifests, resolved into one `ServerSpec` for each server."""
