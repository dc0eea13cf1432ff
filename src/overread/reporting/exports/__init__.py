"""Figures, tables and text for a paper."""
