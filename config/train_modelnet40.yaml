# The paper's shape classifier. MODELNET40 names the folder modelnet40_ply_hdf5_2048.
# For ScanObjectNN, set 15 classes and name its training_*.h5 and test_*.h5 files.
format_version: 1
network: {preset: classifier}
classes: 40
train:
  - {path: $MODELNET40, include: ["*train*.h5"]}
validation:
  - {path: $MODELNET40, include: ["*test*.h5"]}
seed: 42
batch_size: 32
steps: 615000  # 2,000 epochs of 9,843 shapes
optimiser: sgd
learning_rate: 0.1
weight_decay: 0.0001
schedule: cosine
loss: plain
label_smoothing: 0.2
