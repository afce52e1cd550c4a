# Libraries that `make bench` and `make studies` time beside ours. bench.apt is for Debian and Ubuntu.
channels: [conda-forge, nodefaults]
dependencies:
  - libsecp256k1=0.7
  - libsodium=1.0
  - mbedtls=4
  - nettle=3.10
