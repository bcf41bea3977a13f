"""Repeating a finished run, and comparing it with what its folder holds."""
