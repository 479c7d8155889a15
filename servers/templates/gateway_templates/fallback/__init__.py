"""The chain that tries HTTP first and another source of the page second."""
