# The node's parameters, at their defaults. Copy this file and pass it as params_file:=.
/**/segmenter:
  ros__parameters:
    format_version: 1
    model: ""             # a model file; empty for the shipped one
    backend: auto         # auto, cpu or tensorrt. Only auto falls back to the CPU.
    precision: fp32       # or fp16, for TensorRT's dense stages
    threads: 0            # CPU threads; 0 for the cores at hand, up to 4
    autostart: true       # false to wait for a lifecycle manager
    base_frame: base_link # clouds are levelled into this frame where TF connects them to it
    time_budget_ms: 100.0 # /diagnostics warns when a cloud takes longer,
    stall_timeout_s: 2.0  # or when an input is silent for longer

    # One input publishes on ~/labeled. Several share the model and publish on ~/<name>/labeled.
    inputs: [points]
    # input:
    #   points:
    #     topic: /livox/lidar
    #     mount_rpy_deg: [180.0, 0.0, 0.0]                # instead of TF; here, upside down
    #     body_box_m: [-0.6, -0.4, -0.1, 0.3, 0.4, 0.8]   # min x y z, max x y z in the cloud's frame

    # Each filter publishes on ~/filtered/<name>. `static` and `obstacles` are built in, and are
    # the default. A filter that nobody reads costs nothing.
    # filters: [static, obstacles, no_leaves]
    # filter:
    #   no_leaves:
    #     drop: [vegetation]
    #     min_confidence: 0.7   # a point that is less sure than this stays in

    # qos_overrides:
    #   /points:
    #     subscription: {reliability: best_effort}   # auto by default: it follows the publishers
    #   /segmenter/labeled:
    #     publisher: {reliability: best_effort, depth: 1}
