# An example of fine-tuning onto other classes. Without `start_from` it trains from scratch.
format_version: 1
start_from: street
classes: [road, lane_marking, sidewalk, terrain, building, vegetation, pole, vehicle, person]
train:
  - {path: $PC_PERCEPTION_DATA/train/pandaset, class_map: pandaset_lanes}
validation:
  - {path: $PC_PERCEPTION_DATA/val/pandaset, class_map: pandaset_lanes}
augmentation:
  drop_intensity: 0.0  # paint shows in nothing else
steps: 800
learning_rate: 0.003
