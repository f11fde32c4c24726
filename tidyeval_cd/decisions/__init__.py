"""From scores to decisions: curves, cutoffs, other prevalences and baselines."""
