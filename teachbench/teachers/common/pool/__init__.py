"""What the teachers of pools, of difficulty and of start states share."""
