"""The results folder, checkpoints, and the readers of users' files."""
