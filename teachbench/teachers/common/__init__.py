"""What several teaching methods use."""
