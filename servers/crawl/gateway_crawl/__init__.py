"""Crawls sites, keeps their pages as Markdown, and searches them."""
