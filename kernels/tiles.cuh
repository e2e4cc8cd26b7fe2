// The voxel levels of one cloud. runtime/cpu documents the operators that these files mirror, and
// runtime/gpu/source.py defines the upper-case constants from the same Python values.
//
// Blocks claim their rows with atomics, so their order differs from run to run. No result does:
// order within a block is fixed, and sums that cross threads are integers.
#pragma once
#include <cuda_fp16.h>

typedef unsigned long long u64;

#define ALL_LANES 0xffffffffu
#define NO_FLOOR 0x7fffffff
#define IN_PARENT ((2 << VOXEL_BITS) - 1)

struct Block {
    u64 words[8];       // a bit for each level-2 voxel ("cell"), along the Z-curve
    u64 key;
    u64 mask3;          // a bit for each level-3 voxel
    int mask4;
    int first_cell[8];  // the row of each word's first cell
    int first[5];       // by level, the block's first row
    int count[5];
    int spare;          // finest voxels that are not a first child
    int allowed;        // how many of those keep a row of their own
    int adjacent[27];
};
static_assert(sizeof(Block) == BLOCK_BYTES, "runtime/gpu/source.py states this size");

// All that differs between scans, so that every scan launches the same grids and arguments.
struct Job {
    double scale[9];  // from the cloud's frame to level units
    double body[6];
    double nearest, farthest;
    int count;
    int form;
    int has_intensity;
    int drops_piles;
    int returns_points;
    int piles;
    int room[6];   // by level, the rows that the buffers hold
    int sizes[6];  // the rows that have been claimed, which may be more
    int rows[6];   // the sizes if all of them fit, and otherwise zero
};
static_assert(sizeof(Job) == JOB_BYTES, "runtime/gpu/job.py states this layout");

// Rows of float32 or float16. Either is worked on as float32. A quad is four channels.
struct Tensor {
    void* data;
    long long is_half;

    __device__ static float widened(u64 bits) { return __half2float(__ushort_as_half(bits & 0xffff)); }
    __device__ static u64 narrowed(float value) { return __half_as_ushort(__float2half_rn(value)); }

    __device__ float at(u64 i) const {
        return is_half ? widened(__ldg((const unsigned short*)data + i)) : __ldg((const float*)data + i);
    }
    __device__ float4 quad(u64 i) const {
        if (!is_half) return __ldg((const float4*)data + i);
        const u64 bits = __ldg((const u64*)data + i);
        return make_float4(widened(bits), widened(bits >> 16), widened(bits >> 32), widened(bits >> 48));
    }
    __device__ void put(u64 i, float4 v) const {
        if (is_half) {
            ((u64*)data)[i] = narrowed(v.x) | narrowed(v.y) << 16 | narrowed(v.z) << 32 | narrowed(v.w) << 48;
        } else {
            ((float4*)data)[i] = v;
        }
    }
};

// The host reads its layout from this declaration: pointers only, and arrays are by level.
struct Tiles {
    int4* points;
    int* owner;        // each point's table slot, then its block, its cell, and its finest voxel
    u64* table_keys;   // a hash table of blocks, in which 0 is empty
    int* table_blocks;
    Job* job;
    Block* blocks;
    u64* cell_words;   // a bit for each finest voxel
    int* cell_spare;   // spare voxels in the block before each cell
    u64* moments;
    int4* position[6];  // the centroid, and in w the block
    int2* children[6];  // the first child, and how many
    int* parent[6];
    int* lowest[6];
    int* floors[6];
};
#define TILES const __grid_constant__ Tiles

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline int bits_below(u64 word, int bit) { return __popcll(word & ((1ull << bit) - 1)); }

// Bit k says whether byte k is non-zero.
__device__ inline int occupied_bytes(u64 word) {
    word |= word >> 4;
    word |= word >> 2;
    word |= word >> 1;
    return (word & 0x0101010101010101ull) * 0x0102040810204080ull >> 56;
}

__device__ inline int spread(int v) {
    return (v & 1) | (v & 2) << 2 | (v & 4) << 4 | (v & 8) << 6 | (v & 16) << 8;
}

// Of the low five bits of each coordinate.
__device__ inline int z_curve(int x, int y, int z) {
    return spread(x) << 2 | spread(y) << 1 | spread(z);
}

// The row at a level from 2 to 5 that lies one of 27 steps from the one holding `at`, or -1.
__device__ inline int adjacent_voxel(const Tiles& t, int level, int4 at, int step) {
    const int bits = BLOCK_LEVEL - level, mask = (1 << bits) - 1, shift = VOXEL_BITS + level;
    const int x = (at.x >> shift & mask) + step / 9 - 1;
    const int y = (at.y >> shift & mask) + step / 3 % 3 - 1;
    const int z = (at.z >> shift & mask) + step % 3 - 1;
    const int other = t.blocks[at.w].adjacent[(x >> bits) * 9 + (y >> bits) * 3 + (z >> bits) + 13];
    if (other < 0 || level == BLOCK_LEVEL) return other;
    const Block& block = t.blocks[other];
    const int code = z_curve(x & mask, y & mask, z & mask), bit = code & 63;
    const u64 word = level == 2 ? block.words[code >> 6] : level == 3 ? block.mask3 : block.mask4;
    if (!(word >> bit & 1)) return -1;
    return (level == 2 ? block.first_cell[code >> 6] : block.first[level]) + bits_below(word, bit);
}

// From one centroid to another, in voxels. Coordinates wrap around, so the difference does too.
__device__ inline float3 offset_between(int4 from, int4 to, int level) {
    const float per_voxel = 1.0f / (1 << (VOXEL_BITS + level));
    return make_float3((int)((unsigned)to.x - (unsigned)from.x) * per_voxel,
                       (int)((unsigned)to.y - (unsigned)from.y) * per_voxel,
                       (int)((unsigned)to.z - (unsigned)from.z) * per_voxel);
}

// The sum over this lane and those before it. The whole warp must call it.
__device__ inline int running_sum(int value) {
    for (int gap = 1; gap < 32; gap *= 2) {
        const int before = __shfl_up_sync(ALL_LANES, value, gap);
        if ((int)(threadIdx.x & 31) >= gap) value += before;
    }
    return value;
}

// The sum over the block's threads before this one. All must call it, and only once.
__device__ inline int sum_before(int own, int& total) {
    __shared__ int warp_sums[32];
    int before = running_sum(own);
    if ((threadIdx.x & 31) == 31) warp_sums[threadIdx.x >> 5] = before;
    __syncthreads();
    before -= own;
    total = 0;
    for (unsigned warp = 0; warp < blockDim.x >> 5; ++warp) {
        if (warp < threadIdx.x >> 5) before += warp_sums[warp];
        total += warp_sums[warp];
    }
    return before;
}

// The sum over each group of `lanes` lanes. The whole warp must call it.
__device__ inline float group_sum(float value, int lanes) {
    for (int gap = lanes / 2; gap; gap /= 2) value += __shfl_xor_sync(ALL_LANES, value, gap);
    return value;
}

__device__ inline float4 maximum(float4 a, float4 b) {
    return make_float4(fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z), fmaxf(a.w, b.w));
}

__device__ inline float4 multiply_add(float4 a, float factor, float4 b) {
    return make_float4(a.x * factor + b.x, a.y * factor + b.y, a.z * factor + b.z, a.w * factor + b.w);
}
