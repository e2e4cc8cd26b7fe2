# The starting model for commercial use: it sees the simulator and nothing else.
format_version: 1
train:
  - {simulated: 600}
validation:
  - {simulated: 20}
augmentation:
  paste: [person, cycle, pole]
  drop_intensity: 0.5  # the simulator's reflectances are invented, so do not lean on them
steps: 1500
