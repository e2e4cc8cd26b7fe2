# The extra KITTI scans: 1 plus the index of our class, 0 for none. Vehicles and people inside
# KITTI's object boxes carry those boxes' labels, and the rest is model-labelled.
format_version: 1
classes:
  road: [1]
  sidewalk: [2]
  terrain: [3]
  building: [4]
  fence: [5]
  vegetation: [6]
  pole: [7]
  vehicle: [8]
  cycle: [9]
  person: [10]
