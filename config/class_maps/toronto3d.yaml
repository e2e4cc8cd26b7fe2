# Toronto-3D's eight classes. Id 0, unclassified, is ignored.
format_version: 1
classes:
  road: 1
  road_marking: 2
  natural: 3
  building: 4
  utility_line: 5
  pole: 6
  car: 7
  fence: 8
