"""Showing runs while they go: a live table on a terminal, and plain lines elsewhere."""
