"""Stores the benchmarks' results, and generates docs/performance.md from them."""
