"""Asks a vision model, through any OpenAI-style API."""
