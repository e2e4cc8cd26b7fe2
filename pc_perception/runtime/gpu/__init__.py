"""The GPU back end: CUDA kernels through pycuda and TensorRT engines, on one stream."""
