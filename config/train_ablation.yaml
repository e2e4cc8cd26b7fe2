# One short run of the table in docs/networks.md. Change `network` and `seed` for the others.
format_version: 1
network: {preset: street}
seed: 0
train:
  - {path: $PC_PERCEPTION_DATA/train/semantickitti, class_map: semantickitti, weight: 0.75}
  - {path: $PC_PERCEPTION_DATA/train/nuscenes, class_map: nuscenes, weight: 0.25}
augmentation:
  sectors: 4
  paste: [person, person, cycle, pole, pole]
steps: 800
