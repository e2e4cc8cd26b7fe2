# The default model. PC_PERCEPTION_DATA names the folder that holds train/ and val/.
format_version: 1
train:
  - {path: $PC_PERCEPTION_DATA/train/semantickitti, class_map: semantickitti, weight: 0.33}
  - {path: $PC_PERCEPTION_DATA/train/kitti_extra, class_map: kitti_extra, weight: 0.35}
  - {path: $PC_PERCEPTION_DATA/train/nuscenes, class_map: nuscenes, weight: 0.15}
  - {path: $PC_PERCEPTION_DATA/train/pandaset, class_map: pandaset, weight: 0.09}
  - {simulated: 500, weight: 0.08, lends_objects: false}
validation:
  - {path: $PC_PERCEPTION_DATA/val/semantickitti, class_map: semantickitti}
  - {path: $PC_PERCEPTION_DATA/val/nuscenes, class_map: nuscenes}
  - {path: $PC_PERCEPTION_DATA/val/pandaset, class_map: pandaset}
augmentation:
  paste: [person, person, cycle, pole, pole]  # a class that is listed twice is pasted twice as often
learning_rate: 0.008
steps: 18000
