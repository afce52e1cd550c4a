# For `make verify CHECKS=arm64`: what the core's tests link, installed for linux-aarch64.
channels: [conda-forge, nodefaults]
dependencies:
  - gmp=6.3
  - libabseil
  - nlohmann_json=3.12
  - openssl=3.6
