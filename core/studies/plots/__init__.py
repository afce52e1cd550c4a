"""Draws the plots of docs/studies.md from the output of `ecsm-bench studies`."""
