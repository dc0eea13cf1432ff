"""Checks of whether a score is real, one module a check."""
