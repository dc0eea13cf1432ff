"""Seeded, simulated inputs for trying each command."""
