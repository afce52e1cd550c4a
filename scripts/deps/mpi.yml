# Optional: Open MPI, for Gunner's study. mpi.apt is the Debian and Ubuntu counterpart.
channels: [conda-forge, nodefaults]
dependencies:
  - openmpi=5.0
