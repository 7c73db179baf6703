"""The `cpu` back end: kernels as native code, across SIMD lanes and across cores."""
