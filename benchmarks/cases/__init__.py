"""The timed cases, one module an area."""
