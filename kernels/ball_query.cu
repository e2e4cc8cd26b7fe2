// BallQuery. Each row has room for the most neighbours that a ball can hold, so the host never
// waits for a number of edges. Offsets are not stored: the centroids stay in cache.
#include "tiles.cuh"

__device__ inline float squared_distance(int4 from, int4 to, int level) {
    const float3 d = offset_between(from, to, level);
    return d.x * d.x + d.y * d.y + d.z * d.z;
}

// A warp for each row, with a lane for each of the 27 voxels around its parent. Lists the fully
// dilated ball and sums the density over it (Eq. 7).
extern "C" __global__ void search_ball(TILES t, int level, int* __restrict__ neighbours,
                                       int* __restrict__ counts, float* __restrict__ density,
                                       int* densest) {
    const int row = thread_index() / 32, lane = threadIdx.x & 31;
    if (row >= t.job->rows[level]) return;
    const int4 at = t.position[level][row];
    const int cell = lane < 27 ? adjacent_voxel(t, level + 1, at, lane) : -1;
    const int2 children = cell < 0 ? make_int2(0, 0) : t.children[level + 1][cell];
    int hits = 0;
    float sum = 0.0f;
    for (int k = 0; k < children.y; ++k) {
        const float squared = squared_distance(at, t.position[level][children.x + k], level);
        if (squared < 2 * BASE_RADIUS_SQUARED) {
            hits |= 1 << k;
            sum += __expf(squared * (-0.5f / (BANDWIDTH_VOXELS * BANDWIDTH_VOXELS)));
        }
    }
    const int end = running_sum(__popc(hits));
    int* out = neighbours + (u64)row * ROW_STRIDE + end - __popc(hits);
    for (int k = 0; k < children.y; ++k) {
        if (hits >> k & 1) *out++ = children.x + k;
    }
    sum = group_sum(sum, 32);
    if (lane == 31) {
        counts[row] = end;
        density[row] = sum;
        atomicMax(densest + at.w, __float_as_int(sum));  // positive floats order as their bits do
    }
}

// A warp for each row. Keeps the neighbours within the row's own radius (Eq. 8), in place.
extern "C" __global__ void dilate_ball(TILES t, int level, int* neighbours, int* counts,
                                       const float* __restrict__ density,
                                       const int* __restrict__ densest) {
    const int row = thread_index() / 32, lane = threadIdx.x & 31;
    if (row >= t.job->rows[level]) return;
    const int4 at = t.position[level][row];
    const float limit = BASE_RADIUS_SQUARED * (1 + density[row] / __int_as_float(densest[at.w]));
    const int count = counts[row];
    int* list = neighbours + (u64)row * ROW_STRIDE;
    int kept = 0;
    for (int start = 0; start < count; start += 32) {
        const int other = start + lane < count ? list[start + lane] : -1;
        const bool near = other >= 0 && squared_distance(at, t.position[level][other], level) < limit;
        const unsigned votes = __ballot_sync(ALL_LANES, near);
        __syncwarp();
        if (near) list[kept + bits_below(votes, lane)] = other;
        kept += __popc(votes);
    }
    if (lane == 0) counts[row] = kept;
}
