// Encodes a raw cloud, as cloud/raw_cloud.py does, in the order of launch. Until the last kernel, a
// valid point's w is its intensity's bin.
#include "tiles.cuh"

#define BIN_GROUP 256
static_assert(RANK_BINS == BIN_GROUP * BIN_GROUP, "one block adds up the totals of all the blocks");

// Order-preserving, and 0 for NaN.
__device__ inline int bin_of(unsigned bits) {
    const int magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000) return 0;
    return RANK_BINS / 2 + (bits >> 31 ? -(magnitude >> 16) : magnitude >> 16);
}

// A thread for each point. `input` is in the host's memory: encoded points, or four columns that
// lie `room` doubles apart.
extern "C" __global__ void encode_points(const Job* __restrict__ job, const double* __restrict__ input,
                                         int room, int4* __restrict__ points) {
    const int i = thread_index();
    if (i >= job->count) return;
    if (job->form == FORM_ENCODED) {
        points[i] = ((const int4*)input)[i];
        return;
    }
    double at[3];
    bool finite = true, on_body = true, zero = true;
    for (int axis = 0; axis < 3; ++axis) {
        const double* column = input + (u64)axis * room;
        at[axis] = job->form == FORM_FLOAT64 ? column[i] : ((const float*)column)[i];
        finite &= isfinite(at[axis]);
        on_body &= job->body[axis] < at[axis] && at[axis] < job->body[axis + 3];
        zero &= at[axis] == 0;
    }
    if (!finite || on_body || zero) {
        points[i] = make_int4(0, 0, 0, INVALID);
        return;
    }
    int fixed[3];
    double squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const double* scale = job->scale + 3 * axis;
        const double units = scale[0] * at[0] + scale[1] * at[1] + scale[2] * at[2];
        fixed[axis] = (int)(fabs(units) < FARTHEST_UNITS ? (long long)floor(units) : FARTHEST_UNITS);
        squared += (double)fixed[axis] * fixed[axis];
    }
    const bool in_range = job->nearest * job->nearest <= squared && squared < job->farthest * job->farthest;
    const int bin = job->has_intensity ? bin_of(((const unsigned*)(input + 3ull * room))[i]) : 0;
    points[i] = make_int4(fixed[0], fixed[1], fixed[2], in_range ? bin : INVALID);
}

// A thread for each point. A slot of the table has one more than the row of a point, and the number
// of points at that very spot.
extern "C" __global__ void count_spots(Job* job, const int4* __restrict__ points, int2* table,
                                       int* __restrict__ slots, int table_bits) {
    const int i = thread_index();
    if (i >= job->count || !job->drops_piles) return;
    const int4 p = points[i];
    if (p.w == INVALID) return;
    const unsigned mixed = p.x * 73856093u + p.y * 19349663u + p.z * 83492791u;
    int slot = mixed * 2654435769u >> (32 - table_bits);
    for (;; slot = (slot + 1) & ((1 << table_bits) - 1)) {
        int held = table[slot].x;
        if (!held) held = atomicCAS(&table[slot].x, 0, i + 1);
        if (!held) break;
        const int4 other = points[held - 1];
        if (other.x == p.x && other.y == p.y && other.z == p.z) break;
    }
    slots[i] = slot;
    if (atomicAdd(&table[slot].y, 1) == LEAST_PILE - 1) atomicAdd(&job->piles, 1);
}

// A thread for each point. Invalidates the piles, and counts the rest by bin.
extern "C" __global__ void count_bins(const Job* __restrict__ job, int4* points,
                                      const int2* __restrict__ table, const int* __restrict__ slots,
                                      int* counts) {
    const int i = thread_index();
    if (i >= job->count || job->form == FORM_ENCODED || points[i].w == INVALID) return;
    if (job->piles && job->piles <= MOST_PILES && table[slots[i]].y >= LEAST_PILE) {
        points[i].w = INVALID;
    } else if (points[i].w) {
        atomicAdd(counts + points[i].w, 1);
    }
}

// A thread for each bin, in blocks of a group.
extern "C" __global__ void sum_bins(const int* __restrict__ counts, int* __restrict__ below,
                                    int* __restrict__ totals) {
    int total;
    below[thread_index()] = sum_before(counts[thread_index()], total);
    if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

// A thread for each point, in blocks of a group.
extern "C" __global__ void rank_points(const Job* __restrict__ job, int4* points,
                                       const int* __restrict__ counts, const int* __restrict__ below,
                                       const int* __restrict__ totals) {
    __shared__ int in_groups_below[BIN_GROUP];
    if (job->form == FORM_ENCODED) return;
    int total;
    in_groups_below[threadIdx.x] = sum_before(totals[threadIdx.x], total);
    __syncthreads();
    const int i = thread_index();
    if (i >= job->count || points[i].w <= 0) return;
    const int bin = points[i].w;
    const long long twice_middle = 2ll * (in_groups_below[bin / BIN_GROUP] + below[bin]) + counts[bin];
    points[i].w = counts[bin] == total ? NO_INTENSITY : 1 + twice_middle * 255 / (2ll * total);
}
