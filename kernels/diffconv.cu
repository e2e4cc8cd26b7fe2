// Attention and DiffConv. Rows of `packed` are [value, query, key], or for `gather` perhaps [value].
// `stride` is their width over four, and `quads` the value's.
#include "tiles.cuh"

static_assert(KEY_WIDTH == 8, "a query and a key are read as two float4 each");

// Half a warp for each row, which has about ten neighbours, and a lane for each edge. Writes the
// square roots of the masked attention (Eq. 9 and 10), and adds up their columns (Eq. 11).
extern "C" __global__ void attend(const int4* __restrict__ position, int level, const int* rows,
                                  const int* __restrict__ neighbours, const int* __restrict__ counts,
                                  Tensor packed, int stride,
                                  float* __restrict__ roots, unsigned* sums) {
    const int slot = thread_index() / 16, lane = threadIdx.x & 15, row = min(slot, *rows - 1);
    if ((slot & ~1) >= *rows) return;
    const int count = slot < *rows ? counts[row] : 0;  // idle lanes still take part in the sum
    const int4 at = position[row];
    const u64 query = (u64)row * stride + stride - 4;
    const float4 q = packed.quad(query), r = packed.quad(query + 1);
    neighbours += (u64)row * ROW_STRIDE, roots += (u64)row * ROW_STRIDE;
    float partition = 0.0f;
    for (int edge = lane; edge < count; edge += 16) {
        const int other = neighbours[edge];
        const float3 d = offset_between(at, position[other], level);
        const u64 key = (u64)other * stride + stride - 2;
        const float4 k = packed.quad(key), l = packed.quad(key + 1);
        const float score = q.x * (k.x + d.x) + q.y * (k.y + d.y) + q.z * (k.z + d.z) + q.w * k.w +
                            r.x * l.x + r.y * l.y + r.z * l.z + r.w * l.w;
        const float bounded = score * rsqrtf(1 + score * score / (SCORE_BOUND * SCORE_BOUND));
        const float root = roots[edge] = __expf(0.5f * bounded);
        partition += root * root;
    }
    const float scale = rsqrtf(group_sum(partition, 16));
    for (int edge = lane; edge < count; edge += 16) {
        const float root = roots[edge] *= scale;
        atomicAdd(sums + neighbours[edge], (unsigned)(root * COLUMN_SCALE));
    }
}

// A thread for each four channels of a row, so that a row's threads read a neighbour as one piece.
// Writes the Laplacian difference (Eq. 3), the position encoding and the value.
extern "C" __global__ void gather(const int4* __restrict__ position, int level, const int* rows,
                                  const int* __restrict__ neighbours, const int* __restrict__ counts,
                                  Tensor packed, int stride, int quads,
                                  const float* __restrict__ roots, const unsigned* __restrict__ sums,
                                  const float4* __restrict__ directions, Tensor out) {
    const int row = thread_index() / quads, quad = thread_index() % quads;
    if (row >= *rows) return;
    const int4 at = position[row];
    const float4 along_x = directions[quad], along_y = directions[quads + quad];
    const float4 along_z = directions[2 * quads + quad], own = packed.quad((u64)row * stride + quad);
    neighbours += (u64)row * ROW_STRIDE, roots += (u64)row * ROW_STRIDE;
    float4 mean = make_float4(0, 0, 0, 0), best = own;
    float row_sum = 0.0f;
    for (int edge = 0, count = counts[row]; edge < count; ++edge) {
        const int other = neighbours[edge];
        const float weight = __fdividef(roots[edge], (float)sums[other]);
        const float3 d = offset_between(at, position[other], level);
        const float4 value = packed.quad((u64)other * stride + quad);
        row_sum += weight;
        mean = multiply_add(value, weight, mean);
        best = maximum(best, multiply_add(along_z, d.z,
                                          multiply_add(along_y, d.y, multiply_add(along_x, d.x, value))));
    }
    const u64 first = 3ull * quads * row + quad;
    out.put(first, multiply_add(mean, -1.0f / row_sum, own));
    out.put(first + quads, multiply_add(own, -1.0f, best));
    out.put(first + 2 * quads, own);
}
