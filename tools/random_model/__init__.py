"""Complete checkpoints with random weights, for tests and benchmarks."""
