"""Lists and grids that draw only the rows in view."""
