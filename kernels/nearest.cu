// Nearest. Each row has `limit` places, so the host never waits for a number of edges.
#include "tiles.cuh"

// A warp for each row, with a lane for each of the 27 voxels around its parent. In each round the
// lanes offer their nearest remaining child, and the first lane with the least wins.
extern "C" __global__ void search_nearest(TILES t, int level, int limit,
                                          Tensor shift, int2* __restrict__ ranges,
                                          int* __restrict__ neighbours, float4* __restrict__ offsets) {
    const int row = thread_index() / 32, lane = threadIdx.x & 31, none = 0x7fffffff;
    if (row >= t.job->rows[level]) return;
    const int4 at = t.position[level][row];
    const int cell = lane < 27 ? adjacent_voxel(t, level + 1, at, lane) : -1;
    const int2 children = cell < 0 ? make_int2(0, 0) : t.children[level + 1][cell];
    const float3 s = shift.data ? make_float3(shift.at(3 * row), shift.at(3 * row + 1), shift.at(3 * row + 2))
                                : make_float3(0, 0, 0);
    int squared[8];  // positive floats order as their bits do
#pragma unroll
    for (int k = 0; k < 8; ++k) {
        squared[k] = none;
        if (k < children.y) {
            const float3 d = offset_between(at, t.position[level][children.x + k], level);
            const float x = d.x - s.x, y = d.y - s.y, z = d.z - s.z;
            squared[k] = __float_as_int(fminf(x * x + y * y + z * z, 3e38f));
        }
    }
    int count = 0;
    for (; count < limit; ++count) {
        int own = none, child = 0;
#pragma unroll
        for (int k = 0; k < 8; ++k) {
            if (squared[k] < own) own = squared[k], child = k;
        }
        int least = own;
        for (int gap = 16; gap; gap /= 2) least = min(least, __shfl_xor_sync(ALL_LANES, least, gap));
        if (least == none) break;
        const unsigned votes = __ballot_sync(ALL_LANES, own == least);
        if (own == least && !bits_below(votes, lane)) {
            const float3 d = offset_between(at, t.position[level][children.x + child], level);
            neighbours[row * limit + count] = children.x + child;
            offsets[row * limit + count] = make_float4(d.x, d.y, d.z, 0);
#pragma unroll
            for (int k = 0; k < 8; ++k) squared[k] = k == child ? none : squared[k];
        }
    }
    if (lane == 0) ranges[row] = make_int2(row * limit, count);
}
