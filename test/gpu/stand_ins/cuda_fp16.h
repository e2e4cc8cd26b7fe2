// The conversions of CUDA's header of this name, on a CPU.
#pragma once
#include "cuda_on_cpu.h"

using __half = _Float16;
inline __half __ushort_as_half(unsigned short bits) { return same_bits<__half>(bits); }
inline unsigned short __half_as_ushort(__half value) { return same_bits<unsigned short>(value); }
inline float __half2float(__half value) { return value; }
inline __half __float2half_rn(float value) { return (__half)value; }
