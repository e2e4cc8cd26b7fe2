# The paper's scene network and recipe. TORONTO_3D names the folder with L001.ply to L004.ply.
format_version: 1
network: {preset: paper}
classes: [unclassified, road, road_marking, natural, building, utility_line, pole, car, fence]
train:
  - {path: $TORONTO_3D, class_map: toronto3d, exclude: [L002.ply]}
validation:
  - {path: $TORONTO_3D, class_map: toronto3d, include: [L002.ply]}
seed: 42
batch_size: 16
steps: 120000  # 2,000 epochs of 956 blocks
optimiser: adamw
learning_rate: 0.001
weight_decay: 0.01
schedule: constant  # the paper anneals to 0.001, which is where this recipe starts
loss: plain
label_smoothing: 0.2
