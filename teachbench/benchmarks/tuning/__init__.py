"""A search for the best settings, made of ordinary runs on validation tasks."""
