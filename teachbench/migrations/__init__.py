"""What lets today's code open, and go on with, what earlier releases stored."""
