"""Checks each keyword of a draw or a kernel run against what the shaders declare."""
