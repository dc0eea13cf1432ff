"""What every analysis returns, and the versioned files that store it."""
