"""Metrics: how one is declared, the catalogue, and the result columns that follow from it."""
