# The last stage of the default model. PC_PERCEPTION_DATA names the folder with train/ and val/.
format_version: 2
start_from: street
remember: 0  # its own data is at hand
train:
  - {path: $PC_PERCEPTION_DATA/train/semantickitti, class_map: semantickitti, weight: 0.26}
  - {path: $PC_PERCEPTION_DATA/train/kitti_extra, class_map: kitti_extra, weight: 0.21}
  - {path: $PC_PERCEPTION_DATA/train/nuscenes, class_map: nuscenes, weight: 0.12}
  - path: $PC_PERCEPTION_DATA/train/pandaset
    class_map: pandaset
    sensor_at_m: [0, 0, 1.8]
    weight: 0.055
  - path: $PC_PERCEPTION_DATA/train/boxes/kitti_object
    class_map: semantickitti
    teacher: street
    weight: 0.025
  - path: $PC_PERCEPTION_DATA/train/boxes/argoverse2
    class_map: semantickitti
    sensor_at_m: [1.35, 0, 1.6]
    teacher: street
    weight: 0.007
  - path: $PC_PERCEPTION_DATA/train/unlabelled
    exclude: [acfr_*, newer_college_*]  # the latter are hand-held, and not level
    label_field: none
    teacher: street
    lends_objects: false
    weight: 0.012
  - path: $PC_PERCEPTION_DATA/train/unlabelled
    include: [acfr_*]
    label_field: none
    unlabelled: [building, floor, sidewalk, object, person]
    teacher: street
    lends_objects: false
    weight: 0.006
  - simulated: 100000
    places: {street: 8, city: 9, avenue: 9, country: 2, plaza: 9, yard: 14, car_park: 2,
             park: 8, rough: 3, rooms: 9, workshop: 5, corridor: 3, lobby: 6, warehouse: 3, garage: 2}
    lends_objects: false
    weight: 0.39
validation:
  - {path: $PC_PERCEPTION_DATA/val/semantickitti, class_map: semantickitti}
  - {path: $PC_PERCEPTION_DATA/val/nuscenes, class_map: nuscenes}
  - {path: $PC_PERCEPTION_DATA/val/pandaset, class_map: pandaset}
augmentation:
  sectors: 5
  points_per_sector: 18000
  paste: [person, person, person, cycle, pole, pole]  # listed twice is pasted twice as often
  pasted_per_sector: 2.5
  things_per_sector: 4
  drop_intensity: 0.27
  drop_beams: 0.22
  low_view: 0.15
  blind_spots: 0.12
  ghosts: 0.3
learning_rate: 0.0009
weight_decay: 0.02
frozen_statistics: 1
class_bias: {sidewalk: 0.2}  # chosen on the validation scans
seed: 40
steps: 14000
checkpoint_every: 250
