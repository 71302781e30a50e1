"""Training and scoring the cost models."""
