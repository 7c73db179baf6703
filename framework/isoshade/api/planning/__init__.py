"""Checks the inputs of a draw or a dispatch once, and makes the plan that its repeats follow."""
