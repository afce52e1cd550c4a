"""Runs the load tests against a server of its own, and writes one HTML report."""
