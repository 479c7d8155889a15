"""What the gateway has done and for whom, kept for the person to look at."""
