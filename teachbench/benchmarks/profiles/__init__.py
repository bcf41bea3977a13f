"""Profiles: each name stands for a function whose keyword arguments are its settings."""
