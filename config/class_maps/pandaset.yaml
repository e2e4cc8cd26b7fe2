# PandaSet ids. It has no fence class.
format_version: 2
classes:
  road: [7, 8, 9, 10]
  sidewalk: [11]
  terrain: [6]
  building: [41]
  vegetation: [5]
  pole: [36]
  vehicle: [13, 14, 15, 16, 19, 22, 23]
  cycle: [18, 26]
  person: [30, 31]
may_be:
  12: [road, sidewalk]                             # driveway
  37: [pole, object]                               # cone
  38: [pole, object]                               # construction sign
  42: [building, fence, pole, vegetation, object]  # other static object
