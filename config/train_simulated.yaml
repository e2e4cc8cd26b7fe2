# The last stage of the starting model for commercial use. It sees the simulator and nothing else.
format_version: 2
start_from: simulated
remember: 0  # its own data is at hand
train:
  - simulated: 100000
    places: {street: 34, city: 12, country: 13, plaza: 4, yard: 5, car_park: 2, park: 5, rough: 2,
             rooms: 10, corridor: 3, lobby: 5, warehouse: 2, garage: 2}
augmentation:
  sectors: 5
  points_per_sector: 15000
  drop_intensity: 0.35  # the simulator's reflectances are invented, so do not lean on them
  drop_beams: 0.15
  low_view: 0.04
  ghosts: 0.15
learning_rate: 0.0017
weight_decay: 0.02
frozen_statistics: 1
seed: 4
steps: 3600
checkpoint_every: 250
