"""Sample sizes and samples for chart review."""
