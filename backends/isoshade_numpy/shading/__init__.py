"""Runs a lowered module with one lane for each invocation. The tree is compiled once, into closures."""
