# What building needs, from conda-forge. build.apt is the Debian and Ubuntu counterpart.
channels: [conda-forge, nodefaults]
dependencies:
  - binutils  # For ar and objdump, which a new machine may lack.
  - cmake=4.4
  - gmock=1.17
  - gmp=6.3
  - gtest=1.17
  - gxx=14.4
  - libboost-headers=1.91
  - libcurl=8
  - libgrpc=1.83.1
  - libpq=18
  - libsqlite=3.54
  - mimalloc=3.4
  - ninja=1.13
  - nlohmann_json=3.12
  - openssl=3.6
  - p11-kit=0.26  # For its PKCS#11 header.
  - pkg-config=0.29
  - prometheus-cpp=1.3
  - spdlog=1.17
  - sysroot_linux-64=2.28  # Newer ones mark every program as needing x86-64-v2.
  - yaml-cpp=0.8
  - zlib=1.3
