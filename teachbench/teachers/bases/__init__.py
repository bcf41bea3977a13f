"""What several methods share above the public parts: their settings, and base classes."""
