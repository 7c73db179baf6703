"""Pipelines and kernels: from a call, through its plan, to the encoder."""
