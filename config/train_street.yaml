# The default model. PC_PERCEPTION_DATA names the folder that holds train/ and val/.
format_version: 2
start_from: street
train:
  - {path: $PC_PERCEPTION_DATA/train/semantickitti, class_map: semantickitti, weight: 0.17}
  - {path: $PC_PERCEPTION_DATA/train/kitti_extra, class_map: kitti_extra, weight: 0.2}
  - {path: $PC_PERCEPTION_DATA/train/nuscenes, class_map: nuscenes, weight: 0.1}
  - {path: $PC_PERCEPTION_DATA/train/pandaset, class_map: pandaset, weight: 0.06, sensor_at_m: [0, 0, 1.8]}
  - {path: $PC_PERCEPTION_DATA/train/boxes/kitti_object, class_map: semantickitti, weight: 0.02, teacher: /tmp/w/old_models/street.onnx}
  - {path: $PC_PERCEPTION_DATA/train/unlabelled, include: [acfr_*], label_field: none, unlabelled: [building, floor, sidewalk, object, person], weight: 0.01, lends_objects: false}
  - {simulated: 100000, weight: 0.44, lends_objects: false, places: {street: 10, city: 10, country: 3, plaza: 7, yard: 10, car_park: 3, park: 7, rough: 4, rooms: 17, corridor: 5, lobby: 9, warehouse: 4, garage: 3}}
validation:
  - {path: $PC_PERCEPTION_DATA/val/semantickitti, class_map: semantickitti}
  - {path: $PC_PERCEPTION_DATA/val/nuscenes, class_map: nuscenes}
  - {path: $PC_PERCEPTION_DATA/val/pandaset, class_map: pandaset}
augmentation:
  sectors: 5
  points_per_sector: 15000
  paste: [person, person, cycle, pole, pole]  # a class that is listed twice is pasted twice as often
  pasted_per_sector: 1.5
  things_per_sector: 4
  drop_intensity: 0.4
learning_rate: 0.005
schedule: constant
steps: 100000
checkpoint_every: 250
