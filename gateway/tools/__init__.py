"""The merged registry: what all servers offer, under which names, and how it is searched."""
