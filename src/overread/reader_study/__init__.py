"""Agreement between readers, and models against readers."""
