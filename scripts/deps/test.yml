# Programs that the tests start, from conda-forge. Debian and Ubuntu use test.apt and python.apt.
channels: [conda-forge, nodefaults]
dependencies:
  - grpcurl=1.9
  - openssl=3.6
  - postgresql=18
  - python=3.12
