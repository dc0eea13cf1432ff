"""Adapters that call the user's own clone of a research repository.

They run in the clone's interpreter, so they keep to the syntax of Python 3.8.
"""
