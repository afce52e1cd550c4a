# Libraries that `make bench` times beside ours. bench.apt is the Debian and Ubuntu counterpart.
channels: [conda-forge, nodefaults]
dependencies:
  - libsecp256k1=0.7
  - libsodium=1.0
