// Pool, Unpool and Label. `quads` is a row's width over four.
#include "tiles.cuh"

// A thread for each four channels of a row.
extern "C" __global__ void pool(const int2* __restrict__ children, int rows, int quads,
                                const float4* __restrict__ fine, float4* __restrict__ out) {
    const int i = thread_index(), row = i / quads;
    if (row >= rows) return;
    const int2 range = children[row];
    fine += (u64)range.x * quads + i % quads;
    float4 best = fine[0];
    for (int k = 1; k < range.y; ++k) best = maximum(best, fine[k * quads]);
    out[i] = best;
}

// A thread for each four channels of a row.
extern "C" __global__ void unpool(const int* __restrict__ parent, int rows, int quads,
                                  const float4* __restrict__ coarse, const float4* __restrict__ skip,
                                  float4* __restrict__ out) {
    const int i = thread_index(), row = i / quads;
    if (row >= rows) return;
    const float4 a = coarse[(u64)parent[row] * quads + i % quads], b = skip[i];
    out[i] = make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

// A thread for each point.
extern "C" __global__ void label_points(const int* __restrict__ voxel, int count, int classes,
                                        const float* __restrict__ logits,
                                        float* __restrict__ confidence,
                                        unsigned char* __restrict__ labels) {
    const int i = thread_index();
    if (i >= count) return;
    if (voxel[i] < 0) {
        labels[i] = INVALID_LABEL, confidence[i] = 0.0f;
        return;
    }
    logits += (u64)voxel[i] * classes;
    int winner = 0;
    for (int k = 1; k < classes; ++k) {
        if (logits[k] > logits[winner]) winner = k;
    }
    float partition = 0.0f;
    for (int k = 0; k < classes; ++k) partition += __expf(logits[k] - logits[winner]);
    labels[i] = winner, confidence[i] = 1.0f / partition;
}
