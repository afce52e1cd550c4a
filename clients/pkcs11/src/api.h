// The calls of the JSON API that the module makes. A refusal becomes a Failure.
#pragma once

#include <functional>

#include "curves.h"
#include "replicas.h"

namespace ecsm::pkcs11 {

// One enabled version of an enabled key.
struct KeyVersion {
  std::string name;
  uint32_t number = 0;
  bool primary = false;
  bool signs = false;  // Or else it is for ECDH.
  const Curve* curve = nullptr;
  std::string point;
  std::string public_key_info;            // A SubjectPublicKeyInfo.
  std::vector<std::string> certificates;  // Its own, and then the issuers.
};

// What a signature covers: a digest by `hash`, such as "HASH_SHA256", or else a whole message.
struct Signed {
  std::string bytes;
  std::string_view hash;
};

// Serves one PKCS#11 call, all of whose requests share the deadline.
class Api {
 public:
  using Visit = std::function<void(KeyVersion)>;

  Api(Replicas& replicas, std::shared_ptr<const SecretString> token, Deadline deadline)
      : replicas_(replicas), token_(std::move(token)), deadline_(deadline) {}

  // Whether the server knows who is calling.
  bool IsAuthenticated();

  // These visit each key's primary version first. A name that no key has is not a failure.
  void GetKey(std::string_view name, const Visit& visit);
  void ListKeys(std::string_view prefix, const Visit& visit);

  KeyVersion CreateKey(std::string_view name, const Curve& curve, bool signs);

  // Signatures are r and then s.
  std::string Sign(const KeyVersion& key, const Signed& input);
  bool Verify(const KeyVersion& key, const Signed& input, std::string_view signature);
  SecretString Ecdh(const KeyVersion& key, std::string_view peer_point, bool cofactor);

 private:
  Response Post(std::string_view method, std::string_view body);

  Replicas& replicas_;
  std::shared_ptr<const SecretString> token_;  // May be null.
  Deadline deadline_;
};

}  // namespace ecsm::pkcs11
