"""Sizes that the operators of every back end agree on."""

from pc_perception.cloud.encoding import BLOCK_BITS

# Level l has voxels of 5/32 m times 2^l, so level 5 is the block itself.
BLOCK_LEVEL = 5
VOXEL_BITS = BLOCK_BITS - BLOCK_LEVEL
BLOCK_BUDGET = 2048

FEATURE_WIDTH = 16
# Heights are taken above the lowest surface in the 27 surrounding voxels of levels 2 to 5, and
# squashed to h / (h + scale).
FLOOR_SCALES_M = (0.15, 0.5, 1.0, 2.0)

# The fully dilated ball has a radius of two voxels. It lies within the 27 voxels around its
# centre's parent, and can hold a centroid from each of 5 x 5 x 5 voxels at most.
BASE_RADIUS_SQUARED = 2.0
BANDWIDTH_VOXELS = 1.0
MAX_NEIGHBOURS = 125

KEY_WIDTH = 8
CHANNEL_STEP = 16
SCORE_BOUND = 4.0
# Column sums are added up in fixed point, so that no order of threads can change a label.
COLUMN_SCALE = float(1 << 24)

# Of Attend and EdgeMlp: what is added under attention's square root, and the perceptron's width.
ATTENTION_FLOOR = 1e-9
EDGE_WIDTH = 16
