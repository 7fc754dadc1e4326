"""How groups differ, and whether it is more than length."""
