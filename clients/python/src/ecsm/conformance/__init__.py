"""Holds a running server to independent implementations, constructed edge cases and NIST files."""
