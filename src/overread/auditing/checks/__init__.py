"""One module a check. Each has `run(study) -> Findings`."""
