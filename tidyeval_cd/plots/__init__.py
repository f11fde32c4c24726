"""Plots as plotnine objects. In each module, one function makes the table and another draws it."""
