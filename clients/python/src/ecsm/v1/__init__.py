"""Messages and stubs generated from proto/ecsm/v1 by tools/generate_stubs.py."""
