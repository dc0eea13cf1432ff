"""Public datasets' own label files."""
