"""Decoding, measuring, degrading and matching images."""
