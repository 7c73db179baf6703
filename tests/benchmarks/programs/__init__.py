"""Whole programs, for the rows that take a new process. Each writes a number on a line, then pixels."""
