format_version: 2
network:
  widths: [16, 16, 16, 16]
  value_widths: [16, 16, 16, 16]
  encoder_depths: [0, 2, 0, 0]
  decoder_depths: [0, 1, 0]
  shared_attention: true
train:
  - {simulated: 2}
augmentation: {sectors: 1, points_per_sector: 3000}
steps: 60
