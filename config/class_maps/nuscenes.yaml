# nuScenes-lidarseg ids. 28, "manmade", stands for any of four classes.
format_version: 2
classes:
  road: [24]
  sidewalk: [26]
  terrain: [27]
  building: [28]
  fence: [9, 28]
  vegetation: [30]
  pole: [28]
  vehicle: [15, 16, 17, 18, 19, 20, 22, 23]
  cycle: [14, 21]
  person: [2, 3, 4, 6]
may_be:
  1: [object]                         # animal
  10: [object]                        # debris
  11: [object]                        # something to push or pull
  12: [object]                        # traffic cone
  25: [road, sidewalk, terrain]       # other flat ground
  28: [object]
  29: [building, fence, pole, vegetation, object]  # other static
score_groups:
  road: [road]
  sidewalk: [sidewalk]
  manmade: [building, fence, pole, object]
  nature: [vegetation, terrain]
  vehicle: [vehicle]
