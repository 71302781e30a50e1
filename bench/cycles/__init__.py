"""How well the cycle model fits measured times."""
