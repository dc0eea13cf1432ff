"""The rating server and its store."""
