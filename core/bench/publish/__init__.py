"""Writes the results of ecsm-bench into docs/performance.md. `make bench` runs it."""
