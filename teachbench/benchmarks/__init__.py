"""Joins teachers, students and environments: profiles, runs and sweeps."""
