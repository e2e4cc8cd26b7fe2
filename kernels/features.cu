// VoxelFeatures.
#include "tiles.cuh"

// A thread for each voxel of levels 2 to 5, one level after the other.
extern "C" __global__ void find_floors(TILES t) {
    int row = thread_index(), level = 2;
    while (level <= BLOCK_LEVEL && row >= t.job->rows[level]) row -= t.job->rows[level++];
    if (level > BLOCK_LEVEL) return;
    const int4 at = t.position[level][row];
    int lowest = NO_FLOOR;
    for (int step = 0; step < 27; ++step) {
        const int other = adjacent_voxel(t, level, at, step);
        if (other >= 0) lowest = min(lowest, t.lowest[level][other]);
    }
    t.floors[level][row] = lowest;
}

struct Summary {
    float x, y, z, across, upward, rank, ranked;
};

// The deviations are small differences of large sums, which needs doubles: a few for each voxel.
__device__ inline Summary summarise(const u64* moments, int first, int count) {
    long long sums[8] = {};
    for (int row = first; row < first + count; ++row) {
        for (int k = 0; k < 8; ++k) sums[k] += moments[8ull * row + k];
    }
    const double share = 1.0 / sums[MOMENT_COUNT];
    const double x = sums[MOMENT_X] * share, y = sums[MOMENT_Y] * share, z = sums[MOMENT_Z] * share;
    const float across = sums[MOMENT_XY_SQUARED] * share - x * x - y * y;
    const float upward = sums[MOMENT_Z_SQUARED] * share - z * z;
    const float per_voxel = 1.0f / (1 << VOXEL_BITS);
    const long long ranked = sums[MOMENT_RANKED];
    return {(float)x * per_voxel,
            (float)y * per_voxel,
            (float)z * per_voxel,
            sqrtf(fmaxf(across, 0.0f)) * per_voxel,
            sqrtf(fmaxf(upward, 0.0f)) * per_voxel,
            ranked ? (sums[MOMENT_RANK] - 128 * ranked) / (128.0f * ranked) : 0.0f,
            ranked ? 1.0f : 0.0f};
}

// A thread for each finest voxel.
extern "C" __global__ void voxel_features(TILES t, Tensor out) {
    const int row = thread_index();
    if (row >= t.job->rows[0]) return;
    const int parent = t.parent[0][row];
    const int2 siblings = t.children[1][parent];
    const Summary own = summarise(t.moments, row, 1);
    const Summary family = summarise(t.moments, siblings.x, siblings.y);
    const int4 at = t.position[1][parent];
    const float scales[] = {FLOOR_SCALES};
    float heights[4];
    for (int level = 2, ancestor = parent; level <= BLOCK_LEVEL; ++level) {
        ancestor = level == BLOCK_LEVEL ? at.w : t.parent[level - 1][ancestor];
        const long long corner = (long long)(at.z & ~IN_PARENT) - t.floors[level][ancestor];
        const float height = fmaxf(corner + own.z * (1 << VOXEL_BITS), 0.0f);
        heights[level - 2] = height / (height + scales[level - 2]);
    }
    const float dx = own.x - family.x, dy = own.y - family.y, dz = own.z - family.z;
    const u64 first = 4ull * row;
    out.put(first, make_float4(heights[0], heights[1], heights[2], heights[3]));
    out.put(first + 1, make_float4(own.rank, own.ranked, dx, dy));
    out.put(first + 2, make_float4(dz, own.across, own.upward, family.across));
    out.put(first + 3, make_float4(family.upward, family.rank, siblings.y / 8.0f, sqrtf(dx * dx + dy * dy)));
}
