format_version: 1
classes:
  ground: [0, 1, 2]
  other: [3, 4, 5, 6, 7, 8, 9]
