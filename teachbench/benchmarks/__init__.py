"""Joins teachers, students and environments: profiles, runs, sweeps and the results folder."""
