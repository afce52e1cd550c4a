"""Compares a server's scheduling modes, for `ecsm compare-modes` and the load tools."""
