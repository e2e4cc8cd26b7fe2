format_version: 2
classes:
  road: [0]
  building: [3]
may_be:
  3: [object]
  11: [object, crate]
score_groups:
  road: [road]
  solid: [building, object, crate]
