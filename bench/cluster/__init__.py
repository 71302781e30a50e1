"""How many workers one client keeps busy."""
