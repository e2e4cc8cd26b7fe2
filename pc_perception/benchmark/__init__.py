"""Times each interface that users call. Every measurement has a fresh process to itself."""
