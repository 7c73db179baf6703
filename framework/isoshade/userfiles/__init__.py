"""Runs the Python files that users name, and words their failures."""
