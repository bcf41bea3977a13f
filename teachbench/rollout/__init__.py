"""Playing episodes in a batch, and the services that a teacher gets from that."""
