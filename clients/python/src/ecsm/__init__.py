"""Client for the ecsm elliptic-curve service."""
