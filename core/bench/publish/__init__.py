"""Writes the results of ecsm-bench into docs/benchmarks.md. `make bench` runs it."""
