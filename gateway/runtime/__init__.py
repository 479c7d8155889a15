"""Running servers: their instances, who shares them, and the links to them."""
