"""The networks of the regret-based teachers: designers, and TRACED's transition model."""
