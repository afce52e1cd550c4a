# Optional: HashiCorp Vault, a peer of the load tests and of the transit API. Debian has no counterpart.
channels: [conda-forge, nodefaults]
dependencies:
  - vault=2.0
