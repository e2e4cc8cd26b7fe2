// Tile: blocks, voxel levels, thinning and centroids, in the order of launch. Nothing is sorted.
#include "tiles.cuh"

#define KEY_MASK ((1 << KEY_BITS) - 1)

__device__ inline u64 block_key(int x, int y, int z) {
    return 1ull << 63 | (u64)(x & KEY_MASK) << 2 * KEY_BITS | (u64)(y & KEY_MASK) << KEY_BITS |
           (u64)(z & KEY_MASK);
}

__device__ inline u64 key_of(int4 p) {
    return block_key(p.x >> BLOCK_BITS, p.y >> BLOCK_BITS, p.z >> BLOCK_BITS);
}

__device__ inline int curve_of(int4 p) {
    return z_curve(p.x >> VOXEL_BITS, p.y >> VOXEL_BITS, p.z >> VOXEL_BITS);
}

__device__ inline int first_slot(u64 key, int table_bits) {
    return key * 0x2545F4914F6CDD1Dull >> (64 - table_bits);
}

// Whether there was room for this level and the coarser ones, which earlier kernels have counted.
__device__ inline bool fits(const Job& job, int level) {
    bool all = true;
    for (; level <= BLOCK_LEVEL; ++level) all &= job.sizes[level] <= job.room[level];
    return all;
}

// Most points find their bit set already, and a read is far cheaper than a contended atomic.
__device__ inline void set_bit(u64* word, int bit) {
    if (!(*word >> bit & 1)) atomicOr(word, 1ull << bit);
}

// A thread for each point.
extern "C" __global__ void find_blocks(TILES t, int table_bits) {
    const int i = thread_index();
    if (i >= t.job->count) return;
    const int4 p = t.points[i];
    int slot = -1;
    if (p.w != INVALID) {
        const u64 key = key_of(p);
        for (slot = first_slot(key, table_bits);; slot = (slot + 1) & ((1 << table_bits) - 1)) {
            u64 held = t.table_keys[slot];
            if (!held) held = atomicCAS(t.table_keys + slot, 0ull, key);
            if (!held) t.table_blocks[slot] = atomicAdd(t.job->sizes + BLOCK_LEVEL, 1);
            if (!held || held == key) break;
        }
    }
    t.owner[i] = slot;
}

// A thread for each point.
extern "C" __global__ void mark_cells(TILES t) {
    const int i = thread_index();
    if (i >= t.job->count || !fits(*t.job, BLOCK_LEVEL) || t.owner[i] < 0) return;
    const int4 p = t.points[i];
    const int index = t.owner[i] = t.table_blocks[t.owner[i]], curve = curve_of(p);
    Block& block = t.blocks[index];
    if (!block.key) block.key = key_of(p);
    set_bit(block.words + (curve >> 12), curve >> 6 & 63);
}

// 64 threads for each block, one for each place of a level-3 voxel. Makes levels 2 to 4.
extern "C" __global__ void expand_blocks(TILES t, int table_bits) {
    __shared__ int first[5];
    const int index = blockIdx.x, place = threadIdx.x, word = place >> 3;
    if (index >= t.job->sizes[BLOCK_LEVEL] || !fits(*t.job, BLOCK_LEVEL)) return;
    Block& block = t.blocks[index];
    u64 mask3 = 0;
    int cells = 0, cells_before = 0;
    for (int k = 0; k < 8; ++k) {
        mask3 |= (u64)occupied_bytes(block.words[k]) << 8 * k;
        if (k == word) cells_before = cells + bits_below(block.words[k], 8 * (place & 7));
        cells += __popcll(block.words[k]);
    }
    const int mask4 = occupied_bytes(mask3);
    if (place >= 2 && place <= 4) {
        const int rows = place == 2 ? cells : __popcll(place == 3 ? mask3 : (u64)mask4);
        block.first[place] = first[place] = atomicAdd(t.job->sizes + place, rows);
        block.count[place] = rows;
    }
    if (place == 0) block.mask3 = mask3, block.mask4 = mask4;
    if (place < 27) {
        const u64 own = block.key;
        const u64 key = block_key((int)(own >> 2 * KEY_BITS & KEY_MASK) + place / 9 - 1,
                                  (int)(own >> KEY_BITS & KEY_MASK) + place / 3 % 3 - 1,
                                  (int)(own & KEY_MASK) + place % 3 - 1);
        int slot = first_slot(key, table_bits);
        while (t.table_keys[slot] && t.table_keys[slot] != key) {
            slot = (slot + 1) & ((1 << table_bits) - 1);
        }
        block.adjacent[place] = t.table_keys[slot] ? t.table_blocks[slot] : -1;
    }
    __syncthreads();
    const int* room = t.job->room;
    if (first[2] + cells > room[2] || first[3] + __popcll(mask3) > room[3]) return;
    if (first[4] + __popc(mask4) > room[4]) return;

    const int cell = first[2] + cells_before;
    const int row3 = first[3] + bits_below(mask3, place), row4 = first[4] + bits_below(mask4, word);
    if ((place & 7) == 0) {
        block.first_cell[word] = cell;
        if (mask4 >> word & 1) t.children[4][row4] = make_int2(row3, __popcll(mask3 >> place & 255));
    }
    if (const int own = __popcll(block.words[word] >> 8 * (place & 7) & 255)) {
        t.children[3][row3] = make_int2(cell, own);
        t.parent[3][row3] = row4;
        for (int k = 0; k < own; ++k) t.parent[2][cell + k] = row3, t.cell_words[cell + k] = 0;
    }
}

// A thread for each point.
extern "C" __global__ void mark_voxels(TILES t) {
    const int i = thread_index();
    if (i >= t.job->count || !fits(*t.job, 2) || t.owner[i] < 0) return;
    const Block& block = t.blocks[t.owner[i]];
    const int curve = curve_of(t.points[i]), word = curve >> 12;
    const int cell = block.first_cell[word] + bits_below(block.words[word], curve >> 6 & 63);
    t.owner[i] = cell;
    set_bit(t.cell_words + cell, curve & 63);
}

// How many of the block's first `seen` spare voxels keep a row: evenly, `allowed` of `spare`.
__device__ inline int kept(int seen, int allowed, int spare) {
    return allowed == spare ? seen : seen * allowed / spare;
}

// 128 threads for each block, each with up to four of its cells. Makes levels 1 and 0, thinned.
extern "C" __global__ void expand_cells(TILES t) {
    __shared__ int first[2];
    if ((int)blockIdx.x >= t.job->sizes[BLOCK_LEVEL] || !fits(*t.job, 2)) return;
    Block& block = t.blocks[blockIdx.x];
    const int share = (block.count[2] + 127) / 128, start = block.first[2] + threadIdx.x * share;
    const int end = min(start + share, block.first[2] + block.count[2]);
    int own = 0;  // level-1 voxels in the upper half, and spare voxels in the lower
    for (int cell = start; cell < end; ++cell) {
        const int parents = __popcll(occupied_bytes(t.cell_words[cell]));
        own += parents << 16 | (__popcll(t.cell_words[cell]) - parents);
    }
    int total;
    const int before = sum_before(own, total);
    const int parents = total >> 16, spare = total & 0xffff;
    const int allowed = min(spare, max(BLOCK_BUDGET - parents, 0));
    if (threadIdx.x < 2) {
        const int level = threadIdx.x, rows = level ? parents : parents + allowed;
        block.first[level] = first[level] = atomicAdd(t.job->sizes + level, rows);
        block.count[level] = rows;
    }
    if (threadIdx.x == 0) block.spare = spare, block.allowed = allowed;
    __syncthreads();
    if (first[0] + parents + allowed > t.job->room[0] || first[1] + parents > t.job->room[1]) return;

    int rank = before >> 16, seen = before & 0xffff;
    for (int cell = start; cell < end; ++cell) {
        const u64 word = t.cell_words[cell];
        t.children[2][cell] = make_int2(first[1] + rank, __popcll(occupied_bytes(word)));
        t.cell_spare[cell] = seen;
        for (int octant = 0; octant < 8; ++octant) {
            const int voxels = __popcll(word >> 8 * octant & 255);
            if (!voxels) continue;
            const int row = first[1] + rank, child = first[0] + rank + kept(seen, allowed, spare);
            seen += voxels - 1;
            const int last = first[0] + rank++ + kept(seen, allowed, spare);
            t.children[1][row] = make_int2(child, last - child + 1);
            t.parent[1][row] = cell;
            t.position[1][row].w = blockIdx.x;
            for (int k = child; k <= last; ++k) t.parent[0][k] = row;
        }
    }
}

// A thread for each point. Leaves each level-1 voxel's corner in its position, and tells the
// later kernels how many rows there are.
extern "C" __global__ void accumulate(TILES t) {
    const int i = thread_index();
    if (!fits(*t.job, 0)) return;
    if (i <= BLOCK_LEVEL) t.job->rows[i] = t.job->sizes[i];
    if (i >= t.job->count || t.owner[i] < 0) return;
    const int4 p = t.points[i];
    const int cell = t.owner[i], bit = curve_of(p) & 63;
    const u64 word = t.cell_words[cell];
    const int octant = bits_below(occupied_bytes(word), bit >> 3);
    const int parent = t.children[2][cell].x + octant;
    int4& corner = t.position[1][parent];
    const Block& block = t.blocks[corner.w];
    const int seen = t.cell_spare[cell] + bits_below(word, bit) - octant;
    const int row = block.first[0] + parent - block.first[1] + kept(seen, block.allowed, block.spare);
    t.owner[i] = row;
    corner.x = p.x & ~IN_PARENT, corner.y = p.y & ~IN_PARENT, corner.z = p.z & ~IN_PARENT;

    const u64 x = p.x & IN_PARENT, y = p.y & IN_PARENT, z = p.z & IN_PARENT;
    u64* sums = t.moments + 8ull * row;
    atomicAdd(sums + MOMENT_X, x);
    atomicAdd(sums + MOMENT_Y, y);
    atomicAdd(sums + MOMENT_Z, z);
    atomicAdd(sums + MOMENT_COUNT, 1ull);
    atomicAdd(sums + MOMENT_XY_SQUARED, x * x + y * y);
    atomicAdd(sums + MOMENT_Z_SQUARED, z * z);
    if (p.w != NO_INTENSITY) {
        atomicAdd(sums + MOMENT_RANK, (u64)p.w);
        atomicAdd(sums + MOMENT_RANKED, 1ull);
    }
}

// Any number of threads for each block. Centroids and lowest surfaces, level by level.
extern "C" __global__ void find_centroids(TILES t) {
    if ((int)blockIdx.x >= t.job->rows[BLOCK_LEVEL]) return;
    const Block& block = t.blocks[blockIdx.x];
    for (int k = threadIdx.x; k < block.count[1]; k += blockDim.x) {
        const int2 children = t.children[1][block.first[1] + k];
        u64 x = 0, y = 0, z = 0, count = 0;
        for (int child = children.x; child < children.x + children.y; ++child) {
            const u64* sums = t.moments + 8ull * child;
            x += sums[MOMENT_X], y += sums[MOMENT_Y], z += sums[MOMENT_Z];
            count += sums[MOMENT_COUNT];
        }
        int4& at = t.position[1][block.first[1] + k];
        at.x += (int)(x / count), at.y += (int)(y / count), at.z += (int)(z / count);
    }
    for (int level = 2; level < BLOCK_LEVEL; ++level) {
        __syncthreads();
        const int within = (1 << (VOXEL_BITS + level)) - 1;
        for (int k = threadIdx.x; k < block.count[level]; k += blockDim.x) {
            const int row = block.first[level] + k;
            const int2 children = t.children[level][row];
            int4 at = t.position[level - 1][children.x];
            int x = 0, y = 0, z = 0, lowest = NO_FLOOR;
            for (int child = children.x; child < children.x + children.y; ++child) {
                at = t.position[level - 1][child];
                x += at.x & within, y += at.y & within, z += at.z & within;
                lowest = min(lowest, level == 2 ? at.z : t.lowest[level - 1][child]);
            }
            const bool lone = level == 2 && children.y == 1 && t.children[1][children.x].y == 1;
            t.lowest[level][row] = lone ? NO_FLOOR : lowest;
            t.position[level][row] =
                make_int4((at.x & ~within) + x / children.y, (at.y & ~within) + y / children.y,
                          (at.z & ~within) + z / children.y, at.w);
        }
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        int lowest = NO_FLOOR;
        for (int k = 0; k < block.count[4]; ++k) lowest = min(lowest, t.lowest[4][block.first[4] + k]);
        t.lowest[BLOCK_LEVEL][blockIdx.x] = lowest;
        t.children[BLOCK_LEVEL][blockIdx.x] = make_int2(block.first[4], block.count[4]);
        t.position[BLOCK_LEVEL][blockIdx.x] = make_int4(0, 0, 0, blockIdx.x);
    }
}
