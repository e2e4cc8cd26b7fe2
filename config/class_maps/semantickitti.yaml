# SemanticKITTI's raw ids, moving objects included. Unlisted ids are ignored.
format_version: 2
classes:
  road: [40, 44, 60]
  sidewalk: [48]
  terrain: [72]
  building: [50]
  fence: [51]
  vegetation: [70, 71]
  pole: [80, 81]
  vehicle: [10, 13, 16, 18, 20, 252, 256, 257, 258, 259]
  cycle: [11, 15]
  person: [30, 31, 32, 253, 254, 255]
# The benchmark scores neither of the last two, and as sets of classes they are not scored here.
may_be:
  49: [road, sidewalk, terrain]        # other ground
  52: [building, fence, pole, object]  # other structure
  99: [fence, pole, object]            # other object
