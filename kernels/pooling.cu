// Pool, Unpool and Label. `quads` is a row's width over four.
#include "tiles.cuh"

// A thread for each four channels of a row.
extern "C" __global__ void pool(const int2* __restrict__ children, const int* rows, int quads,
                                Tensor fine, Tensor out) {
    const int i = thread_index(), row = i / quads;
    if (row >= *rows) return;
    const int2 range = children[row];
    const u64 first = (u64)range.x * quads + i % quads;
    float4 best = fine.quad(first);
    for (int k = 1; k < range.y; ++k) best = maximum(best, fine.quad(first + k * quads));
    out.put(i, best);
}

// A thread for each four channels of a row.
extern "C" __global__ void unpool(const int* __restrict__ parent, const int* rows, int quads,
                                  Tensor coarse, Tensor skip, Tensor out) {
    const int i = thread_index(), row = i / quads;
    if (row >= *rows) return;
    out.put(i, multiply_add(coarse.quad((u64)parent[row] * quads + i % quads), 1.0f, skip.quad(i)));
}

// A thread for each point. The three results are in the host's memory.
extern "C" __global__ void label_points(TILES t, int classes, Tensor logits, int4* __restrict__ encoded,
                                        float* __restrict__ confidence,
                                        unsigned char* __restrict__ labels) {
    const int i = thread_index();
    if (i >= t.job->count) return;
    if (t.job->returns_points) encoded[i] = t.points[i];
    if (t.owner[i] < 0 || !t.job->rows[0]) {
        labels[i] = INVALID_LABEL, confidence[i] = 0.0f;
        return;
    }
    const u64 first = (u64)t.owner[i] * classes;
    int winner = 0;
    float top = logits.at(first), partition = 0.0f;
    for (int k = 1; k < classes; ++k) {
        const float logit = logits.at(first + k);
        if (logit > top) winner = k, top = logit;
    }
    for (int k = 0; k < classes; ++k) partition += __expf(logits.at(first + k) - top);
    labels[i] = winner, confidence[i] = 1.0f / partition;
}
