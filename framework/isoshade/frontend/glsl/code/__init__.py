"""Expressions, statements and functions into IR."""
