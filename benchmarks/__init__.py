"""Timings of Overread beside its peers. Run `python -m benchmarks --help`."""
