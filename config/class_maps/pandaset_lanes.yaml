# PandaSet's own classes, as far as a few scenes hold them, with paint apart from the road.
format_version: 1
classes:
  road: 7
  lane_marking: [8, 9, 10]
  sidewalk: 11
  terrain: 6
  building: 41
  vegetation: 5
  pole: 36
  vehicle: [13, 14, 15, 16, 19, 22, 23]
  person: [30, 31]
