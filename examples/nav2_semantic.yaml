# Merge into Nav2's parameters. The local costmap is ours, with its costs for road and terrain. The
# global one is a map from `pc-perception map drive -o site.yaml`, with its keep-out mask.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom        # ours is in odom too, where TF has poses
      robot_base_frame: base_link
      rolling_window: true      # otherwise the layer would resize Nav2's grid for every message
      width: 12
      height: 12
      resolution: 0.1
      update_frequency: 10.0
      trinary_costmap: false    # otherwise every cost below 100 becomes free
      lethal_cost_threshold: 100
      track_unknown_space: false  # the blind zone and the gaps between rings count as free
      plugins: [semantic_layer, inflation_layer]
      semantic_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /segmenter/costmap
        map_subscribe_transient_local: false  # ours is reliable and volatile
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.6

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_link
      track_unknown_space: true
      plugins: [static_layer, inflation_layer]
      filters: [keepout_filter]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.6
      keepout_filter:
        plugin: nav2_costmap_2d::KeepoutFilter
        filter_info_topic: /costmap_filter_info

map_server:
  ros__parameters:
    yaml_filename: site.yaml

# Start these two as well, from nav2_map_server, and add them to a lifecycle manager.
filter_mask_server:
  ros__parameters:
    yaml_filename: site_keepout.yaml
    topic_name: /keepout_filter_mask
costmap_filter_info_server:
  ros__parameters:
    type: 0
    filter_info_topic: /costmap_filter_info
    mask_topic: /keepout_filter_mask
    base: 0.0
    multiplier: 1.0
