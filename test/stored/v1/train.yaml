format_version: 1
network:
  widths: [16, 16, 16, 16]
  value_widths: [16, 16, 16, 16]
  encoder_depths: [0, 1, 0, 0]
  decoder_depths: [0, 0, 0]
classes: {ground: [1, 2, 3], other: [4, 5, 6]}
train:
  - {simulated: 2, class_map: class_map.yaml}
augmentation: {sectors: 1, points_per_sector: 3000}
steps: 30
