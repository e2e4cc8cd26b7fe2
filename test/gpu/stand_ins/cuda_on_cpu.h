// Runs unmodified CUDA kernels on a CPU, each thread as a fibre.
//
// Each warp runs as far as it can alone before the next one starts, since lock-step scheduling
// would hide a missing barrier. `reversed` turns the order of blocks, warps and lanes around.
#pragma once
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#define __global__
#define __device__
#define __shared__ static
#define __grid_constant__

struct uint3 { unsigned x, y, z; };
struct alignas(8) int2 { int x, y; };
struct alignas(16) int4 { int x, y, z, w; };
struct float3 { float x, y, z; };
struct alignas(16) float4 { float x, y, z, w; };
inline int2 make_int2(int x, int y) { return {x, y}; }
inline int4 make_int4(int x, int y, int z, int w) { return {x, y, z, w}; }
inline float3 make_float3(float x, float y, float z) { return {x, y, z}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline uint3 threadIdx, blockIdx, blockDim;

using std::isfinite;
using std::max;
using std::min;
template <class To, class From> To same_bits(From from) {
    To to;
    static_assert(sizeof to == sizeof from);
    std::memcpy(&to, &from, sizeof to);
    return to;
}
inline int __popc(unsigned v) { return __builtin_popcount(v); }
inline int __popcll(unsigned long long v) { return __builtin_popcountll(v); }
inline int __float_as_int(float v) { return same_bits<int>(v); }
inline float __int_as_float(int v) { return same_bits<float>(v); }
inline float __fdividef(float a, float b) { return a / b; }
inline float rsqrtf(float v) { return 1 / std::sqrt(v); }
#define __expf expf
template <class T> T __ldg(const T* at) { return *at; }

template <class T> T exchange_for(T* at, T value) { return std::swap(*at, value), value; }
template <class T> T atomicAdd(T* at, T v) { return exchange_for<T>(at, *at + v); }
template <class T> T atomicOr(T* at, T v) { return exchange_for<T>(at, *at | v); }
template <class T> T atomicMax(T* at, T v) { return exchange_for<T>(at, max(*at, v)); }
template <class T> T atomicCAS(T* at, T expected, T v) { return exchange_for<T>(at, *at == expected ? v : *at); }

namespace fibres {

enum State { READY, AT_WARP, AT_BLOCK, DONE };
struct Place {
    ucontext_t context;
    void* jump[5];
    bool was_left;
};

// swapcontext makes a system call, so it serves only where a sanitiser has to follow.
[[gnu::noinline]] inline void go_to(Place& to) {
    if (to.was_left) __builtin_longjmp(to.jump, 1);
    setcontext(&to.context);
}
[[gnu::noinline]] inline void swap(Place& from, Place& to) {
#ifdef __SANITIZE_ADDRESS__
    swapcontext(&from.context, &to.context);
#else
    from.was_left = true;
    if (!__builtin_setjmp(from.jump)) go_to(to);
#endif
}

struct Fibre : Place {
    std::vector<char> stack = std::vector<char>(1 << 16);
    State state;
    unsigned offered;
};
inline bool reversed = false;
inline std::vector<Fibre> all(256);
inline Place scheduler;
inline unsigned received[8][32];
inline const std::function<void()>* body;

inline void wait(State state) {
    all[threadIdx.x].state = state;
    swap(all[threadIdx.x], scheduler);
}

inline void loop() {
    for (;;) (*body)(), wait(DONE);
}

// Every lane's value, once all 32 have offered one.
inline const unsigned* gather(unsigned mask, unsigned value) {
    if (mask != 0xffffffffu) std::abort();
    all[threadIdx.x].offered = value;
    wait(AT_WARP);
    return received[threadIdx.x / 32];
}

// Returns false if some lanes wait for others that have left or wait elsewhere.
inline bool run_warp(unsigned first) {
    for (;;) {
        int at_warp = 0;
        for (unsigned k = 0; k < 32; ++k) {
            Fibre& fibre = all[threadIdx.x = first + (reversed ? 31 - k : k)];
            if (fibre.state == READY) swap(scheduler, fibre);
            at_warp += fibre.state == AT_WARP;
        }
        if (at_warp < 32) return !at_warp;
        for (unsigned k = 0; k < 32; ++k) {
            received[first / 32][k] = all[first + k].offered;
            all[first + k].state = READY;
        }
    }
}

// Returns false for a launch that a GPU would refuse, or on which it could hang.
inline bool launch(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
    if (!blocks || !threads || threads % 32 || threads > all.size()) return false;
    body = &kernel, blockDim = {threads, 1, 1};
    for (unsigned k = 0; k < threads; ++k) {
        all[k].was_left = false;
        getcontext(&all[k].context);
        all[k].context.uc_stack = {all[k].stack.data(), 0, all[k].stack.size()};
        makecontext(&all[k].context, loop, 0);
    }
    for (unsigned block = 0; block < blocks; ++block) {
        blockIdx = {reversed ? blocks - 1 - block : block, 0, 0};
        for (unsigned waiting = threads; waiting;) {
            for (unsigned k = 0; k < threads; ++k) all[k].state = READY;
            for (unsigned warp = 0; warp < threads; warp += 32) {
                if (!run_warp(reversed ? threads - 32 - warp : warp)) return false;
            }
            waiting = 0;
            for (unsigned k = 0; k < threads; ++k) waiting += all[k].state == AT_BLOCK;
            if (waiting && waiting < threads) return false;
        }
    }
    return true;
}

}  // namespace fibres

inline void __syncthreads() { fibres::wait(fibres::AT_BLOCK); }
inline void __syncwarp() { fibres::gather(0xffffffffu, 0); }

template <class T> T __shfl_xor_sync(unsigned mask, T value, int gap) {
    return same_bits<T>(fibres::gather(mask, same_bits<unsigned>(value))[(threadIdx.x & 31) ^ gap]);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, int gap) {
    const int lane = threadIdx.x & 31;
    return same_bits<T>(fibres::gather(mask, same_bits<unsigned>(value))[lane >= gap ? lane - gap : lane]);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
    const unsigned* votes = fibres::gather(mask, vote);
    unsigned all = 0;
    for (int lane = 0; lane < 32; ++lane) all |= votes[lane] << lane;
    return all;
}
