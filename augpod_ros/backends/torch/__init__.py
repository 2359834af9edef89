"""Our networks, run by torch."""
