"""The testing panel: a page, and the routes behind it."""
