"""The sections of a report on an evaluation, one module each."""
