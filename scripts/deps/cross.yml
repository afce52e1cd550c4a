# For `make verify CHECKS=arm64`: a compiler for ARM64. arm64.yml has the libraries.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_impl_linux-aarch64=14
