"""Programs that talk to the node: for the demo, benchmarks, replays and tests."""
