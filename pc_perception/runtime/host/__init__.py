"""What every back end runs on the host: threads, buffers, and the blocks and their graphs."""
