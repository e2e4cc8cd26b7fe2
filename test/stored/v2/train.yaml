format_version: 2
start_from: simulated
train:
  - {simulated: 2, places: {rooms: 1}, class_map: class_map.yaml, unlabelled: [floor, person]}
  - {simulated: 1, sensor_at_m: [0, 0, 0.1], teacher: simulated}
augmentation: {sectors: 1, points_per_sector: 3000, things_per_sector: 1, low_view: 0.2, ghosts: 0.5}
frozen_statistics: 0.5
class_bias: {person: -1}
steps: 4
