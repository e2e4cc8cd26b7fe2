# Merge into Nav2's parameters. Obstacles are marked from the cloud without its ground, so a slope
# is not one. The whole cloud clears, since rays that end on the ground show free space too.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -2.0
        observation_sources: obstacles all_points
        obstacles:
          topic: /segmenter/filtered/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -2.0
          max_obstacle_height: 2.0
          obstacle_max_range: 10.0
        all_points:
          topic: /points
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -2.0
          max_obstacle_height: 2.0
          raytrace_max_range: 12.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
