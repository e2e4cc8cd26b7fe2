# The paper's part segmenter. SHAPENET_PART names the folder shapenet_part_seg_hdf5_data.
format_version: 1
network: {preset: parts}
classes: 50
train:
  - {path: $SHAPENET_PART, include: ["*train*.h5"]}
validation:
  - {path: $SHAPENET_PART, include: ["*test*.h5"]}
seed: 42
batch_size: 32
steps: 759000  # 2,000 epochs of 12,137 shapes
optimiser: sgd
learning_rate: 0.1
weight_decay: 0.0001
schedule: cosine
loss: plain
label_smoothing: 0.2
