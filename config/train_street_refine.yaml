# The default model's second run: more sectors without intensity, low mounts, and more people.
format_version: 1
start_from: ../runs/train_street/model.pt
seed: 1
train:
  - {path: $PC_PERCEPTION_DATA/train/semantickitti, class_map: semantickitti, weight: 0.29}
  - {path: $PC_PERCEPTION_DATA/train/kitti_extra, class_map: kitti_extra, weight: 0.33}
  - {path: $PC_PERCEPTION_DATA/train/nuscenes, class_map: nuscenes, weight: 0.15}
  - {path: $PC_PERCEPTION_DATA/train/pandaset, class_map: pandaset, weight: 0.08}
  - {simulated: 200, weight: 0.04, lends_objects: false}
  - {simulated: 500, mount_height_m: [0.3, 0.8], weight: 0.11, lends_objects: false}
validation:
  - {path: $PC_PERCEPTION_DATA/val/semantickitti, class_map: semantickitti}
  - {path: $PC_PERCEPTION_DATA/val/nuscenes, class_map: nuscenes}
  - {path: $PC_PERCEPTION_DATA/val/pandaset, class_map: pandaset}
augmentation:
  drop_intensity: 0.45
  drop_beams: 0.35
  paste: [person, person, person, cycle, pole, pole]
  pasted_per_sector: 2.5
learning_rate: 0.005
steps: 13000
