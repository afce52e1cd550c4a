# Optional: cosign, which the tests point at the AWS KMS and Vault transit APIs.
channels: [conda-forge, nodefaults]
dependencies:
  - cosign=3.0
