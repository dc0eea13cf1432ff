"""The sections of the report, one module for each kind of results."""
