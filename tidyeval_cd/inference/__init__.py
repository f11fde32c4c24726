"""Confidence intervals and paired comparisons, on the same tallies as the estimates."""
