"""The CPU back end: numba kernels and ONNX Runtime stages, on one pool of threads."""
