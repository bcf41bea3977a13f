"""The parts that the regret-based teachers share."""
