format_version: 2
start_from: street
remember: 0.4
train:
- path: drive.mcap
  topic: /points
  map: site.ply
  poses: site.poses.txt
  input: {base_frame: base_link, fixed_frame: odom, odometry: auto, columns: [x, y, z], min_range_m: 0.5}
  part: [0, 0.8]
