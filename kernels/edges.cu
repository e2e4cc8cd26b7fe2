// Attend, EdgeMean, EdgeMax and EdgeMlp, over any graph. A row's edges are `ranges[row].y` places
// from `ranges[row].x`, and `quads` is a row's width over four.
#include "tiles.cuh"

// The least root is 3e-5, which needs a finer fixed point than the bounded scores of DiffConv.
#define WIDE_COLUMN_SCALE 1099511627776.0f

// A warp for each row, and a lane for each edge. Writes the attention's roots, and sums columns.
extern "C" __global__ void edge_roots(const int2* __restrict__ ranges, const int* rows,
                                      const int* __restrict__ neighbours, int width,
                                      Tensor query, Tensor key,
                                      float* __restrict__ roots, u64* sums) {
    const int row = thread_index() / 32, lane = threadIdx.x & 31;
    if (row >= *rows) return;
    const int first = ranges[row].x + lane, end = ranges[row].x + ranges[row].y;
    float top = -3e38f, partition = 0.0f;
    for (int edge = first; edge < end; edge += 32) {
        const u64 other = (u64)neighbours[edge] * width;
        float score = 0.0f;
        for (int k = 0; k < width; ++k) score += query.at((u64)row * width + k) * key.at(other + k);
        top = fmaxf(top, roots[edge] = score);
    }
    for (int gap = 16; gap; gap /= 2) top = fmaxf(top, __shfl_xor_sync(ALL_LANES, top, gap));
    for (int edge = first; edge < end; edge += 32) partition += roots[edge] = __expf(roots[edge] - top);
    partition = group_sum(partition, 32);
    for (int edge = first; edge < end; edge += 32) {
        const float root = roots[edge] = sqrtf(roots[edge] / partition + ATTENTION_FLOOR);
        atomicAdd(sums + neighbours[edge], (u64)(root * WIDE_COLUMN_SCALE));
    }
}

// A thread for each four channels of a row. Weights lie `stride` apart; `sums` may be null.
extern "C" __global__ void edge_mean(const int2* __restrict__ ranges, const int* rows,
                                     const int* __restrict__ neighbours,
                                     const float* __restrict__ weights, int stride,
                                     const u64* __restrict__ sums, int quads,
                                     Tensor value, Tensor out) {
    const int i = thread_index(), row = i / quads;
    if (row >= *rows) return;
    float4 sum = make_float4(0, 0, 0, 0);
    float total = 0.0f;
    for (int edge = ranges[row].x, end = edge + ranges[row].y; edge < end; ++edge) {
        const int other = neighbours[edge];
        const float weight = weights[(u64)edge * stride] * (sums ? WIDE_COLUMN_SCALE / sums[other] : 1);
        total += weight;
        sum = multiply_add(value.quad((u64)other * quads + i % quads), weight, sum);
    }
    out.put(i, multiply_add(sum, 1.0f / total, make_float4(0, 0, 0, 0)));
}

// A thread for each four channels of a row.
extern "C" __global__ void edge_max(const int2* __restrict__ ranges, const int* rows,
                                    const int* __restrict__ neighbours, int limit, int quads,
                                    Tensor value, Tensor out) {
    const int i = thread_index(), row = i / quads;
    if (row >= *rows) return;
    neighbours += ranges[row].x;
    float4 best = value.quad((u64)neighbours[0] * quads + i % quads);
    for (int k = 1, count = min(ranges[row].y, limit); k < count; ++k) {
        best = maximum(best, value.quad((u64)neighbours[k] * quads + i % quads));
    }
    out.put(i, best);
}

// A thread for each four output channels of a row. `value` may have no data.
extern "C" __global__ void edge_mlp(const int2* __restrict__ ranges, const int* rows,
                                    const int* __restrict__ neighbours,
                                    const float4* __restrict__ offsets,
                                    const float* __restrict__ first, const float4* __restrict__ second,
                                    Tensor value, Tensor out) {
    const int quads = EDGE_WIDTH / 4, i = thread_index(), row = i / quads;
    if (row >= *rows) return;
    float4 best = make_float4(-3e38f, -3e38f, -3e38f, -3e38f);
    for (int edge = ranges[row].x, end = edge + ranges[row].y; edge < end; ++edge) {
        const float4 d = offsets[edge];
        float4 sum = make_float4(0, 0, 0, 0);
        for (int k = 0; k < EDGE_WIDTH; ++k) {
            float hidden = d.x * first[k] + d.y * first[EDGE_WIDTH + k] +
                           d.z * first[2 * EDGE_WIDTH + k] + first[3 * EDGE_WIDTH + k];
            if (value.data) hidden += value.at((u64)neighbours[edge] * EDGE_WIDTH + k);
            sum = multiply_add(second[k * quads + i % quads], fmaxf(hidden, 0.0f), sum);
        }
        best = maximum(best, sum);
    }
    out.put(i, best);
}
