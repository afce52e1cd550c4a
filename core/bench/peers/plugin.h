// The C interface between ecsm-bench and another library. A plug-in is a shared object that exports
// `ecsm_peer`, so no peer is linked into any of our programs and no two peers share symbols.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

struct PeerBytes {
  const uint8_t* data;
  size_t size;
};

// The inputs of one operation. Keys are in the gRPC API's `scalar` and `point` forms.
struct PeerCase {
  PeerBytes private_key;
  PeerBytes public_key;
  PeerBytes other_public_key;  // The other party's, in ECDH.
  PeerBytes data;              // A digest for ECDSA, a message for Ed25519.
  PeerBytes signature;         // Of `data` under `public_key`: r then s, with the low s.
};

// Outlives any task that is prepared from it.
struct PeerJob {
  const char* curve;      // "P-256"
  const char* operation;  // "generate_key", "ecdh", "sign" or "verify"
  const PeerCase* cases;
  size_t count;  // A multiple of every plug-in's `batch`.
};

struct PeerPlugin {
  const char* name;
  const char* (*version)();
  size_t batch;  // Operations to a call of `run`.

  // Parses the keys and sets up all that can be kept between calls. Null if the library lacks the
  // curve or the operation.
  void* (*prepare)(const PeerJob* job);
  // The timed part: `batch` cases, from number `first`. A failure shows in `result`.
  void (*run)(void* task, size_t first);
  // What a case last gave, valid until the next call: the private then the public key; the shared
  // secret; r then s; or one byte, 1 for a valid signature and 0 for any other.
  PeerBytes (*result)(void* task, size_t index);
  void (*release)(void* task);
};

__attribute__((visibility("default"))) extern const PeerPlugin ecsm_peer;

}  // extern "C"
