# The node's parameters, at their defaults. Copy this file and pass it as params_file:=.
/**/segmenter:
  ros__parameters:
    format_version: 1
    model: ""             # a model file or `simulated`; empty for `street`
    backend: auto         # auto, cpu or tensorrt. Only auto falls back to the CPU.
    precision: fp32       # or fp16, for TensorRT's dense stages
    threads: 0            # CPU threads; 0 for the cores at hand, up to 4
    autostart: true       # false to wait for a lifecycle manager
    base_frame: base_link # the robot's frame, with z up; empty to leave TF unused
    fixed_frame: ""       # a frame that stands still with z up; empty for odom, map or world
    time_budget_ms: 100.0 # /diagnostics warns when a cloud takes longer,
    stall_timeout_s: 2.0  # or when an input is silent for longer

    # One input publishes on ~/labeled. Several share the model and publish on ~/<name>/labeled.
    inputs: [points]
    # input:
    #   points:
    #     topic: /livox/lidar
    #     mount_rpy_deg: [180.0, 0.0, 0.0]                # instead of TF; here, upside down
    #     body_box_m: [-0.6, -0.4, -0.1, 0.3, 0.4, 0.8]   # min x y z, max x y z in the cloud's frame
    #     min_range_m: 0.3        # nearer points are invalid,
    #     max_range_m: 100.0      # and so are those this far or farther
    #     intensity_field: auto   # a field's name, or none
    #     units: auto             # m, cm, mm, ft or us-ft
    #     fuse: true              # steady the labels over time, where TF has poses

    # Each filter publishes on ~/filtered/<name>. `static` and `obstacles` are built in, and are
    # the default. A filter that nobody reads costs nothing. These can be set while the node runs.
    # filters: [static, obstacles, no_leaves, people]
    # filter:
    #   no_leaves:
    #     drop: [vegetation]
    #     min_confidence: 0.7   # a point that is less sure than this stays in
    #   people:
    #     keep: [person]
    #     whole_objects: true   # only people of a believable size, with all their points
    #   obstacles:
    #     ground_height_m: 0.07 # what stands higher above the ground stays in; 0 for no guard

    # costmap:
    #   size_m: 40.0
    #   resolution_m: 0.1
    #   robot_height_m: 2.0     # what hangs higher is no obstacle
    #   cost: {floor: 0, sidewalk: 0, road: 50, terrain: 70}

    # qos_overrides:
    #   /points:
    #     subscription: {reliability: best_effort}   # auto by default: it follows the publishers
    #   /segmenter/labeled:
    #     publisher: {reliability: best_effort, depth: 1}
