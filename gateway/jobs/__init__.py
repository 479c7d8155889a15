"""Work that outlives its request: a slow call, a call that waits for an answer, an install, a script."""
