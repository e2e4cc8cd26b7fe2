# The default model. Set PC_PERCEPTION_DATA to the folder that holds train/ and val/.
format_version: 1
train:
  - {path: $PC_PERCEPTION_DATA/train/semantickitti, class_map: semantickitti, weight: 0.55}
  - {path: $PC_PERCEPTION_DATA/train/nuscenes, class_map: nuscenes, weight: 0.22}
  - {path: $PC_PERCEPTION_DATA/train/pandaset, class_map: pandaset, weight: 0.15}
  - {simulated: 300, weight: 0.08}
validation:
  - {path: $PC_PERCEPTION_DATA/val/semantickitti, class_map: semantickitti}
  - {path: $PC_PERCEPTION_DATA/val/nuscenes, class_map: nuscenes}
  - {path: $PC_PERCEPTION_DATA/val/pandaset, class_map: pandaset}
augmentation:
  paste: [person, person, cycle, pole]
steps: 1500
