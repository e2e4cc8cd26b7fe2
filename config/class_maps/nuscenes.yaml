# nuScenes-lidarseg ids. 28, "manmade", stands for any of three classes.
format_version: 1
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
score_groups:
  road: [road]
  sidewalk: [sidewalk]
  manmade: [building, fence, pole]
  nature: [vegetation, terrain]
  vehicle: [vehicle]
