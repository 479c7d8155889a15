"""Child servers: links to them, what they offer, and their supervision."""
