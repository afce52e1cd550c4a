apiVersion: v2
name: ecsm
description: A gRPC service for elliptic-curve key generation, ECDH, signing and verification
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"  # for gRPC probes
