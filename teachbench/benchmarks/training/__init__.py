"""One run: its configuration, the loop, the teacher's services and the tests."""
