"""Locking claims and judging them."""
