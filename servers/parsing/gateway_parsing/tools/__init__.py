"""The tools as clients see them, one module a group. Each loads a page and hands it to a function in `html`."""
