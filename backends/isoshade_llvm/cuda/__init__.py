"""The `cuda` back end: kernels as PTX, through NVIDIA's driver API alone."""
