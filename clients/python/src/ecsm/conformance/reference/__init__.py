"""Slow, plain, variable-time arithmetic to compare the server with. Never give it a real key."""
