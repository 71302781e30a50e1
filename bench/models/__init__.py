"""The networks that the benchmarks run, and how each is made."""
