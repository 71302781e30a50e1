"""What the benchmarks share: the paired method, the contenders' processes and the tables."""
