"""`evaluate` and the functions that stand beside it."""
