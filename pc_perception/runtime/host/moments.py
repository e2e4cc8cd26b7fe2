"""The columns of a voxel's moments: sums over its points, from the corner of its level-1 parent."""

X, Y, Z, COUNT, XY_SQUARED, Z_SQUARED, RANK, RANKED = range(8)
