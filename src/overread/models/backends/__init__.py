"""Ways of running a model, each behind the interface in `base`."""
