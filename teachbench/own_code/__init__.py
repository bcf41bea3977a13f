"""The user's own modules: which ones some code imports, and loading those very ones."""
