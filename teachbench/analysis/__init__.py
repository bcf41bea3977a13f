"""Reads results folders: tables, statistics, figures and the report."""
