"""Comparing each period of a deployment log with a baseline."""
