"""Classrooms: finished runs from which a teacher learns how to teach."""
