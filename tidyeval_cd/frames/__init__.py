"""The two ends: the only code that knows how pandas, polars and pyarrow hold their data."""
