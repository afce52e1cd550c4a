// An Ed25519 signature or verification whose message comes in chunks, whichever door brings them.
// Permission and the stored key are checked again for every chunk, and last just before the answer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ecsm/ed25519_parts.h"
#include "service/service.h"

namespace ecsm::server {

inline constexpr uint64_t kMaxLargeMessageBytes = uint64_t{4} << 30;

// A door derives from it. It calls Admit, and then TakeStep for each request and for their end.
// After TakeStep the object is the service's, until one call of WantsStep or Finished.
class LargeMessage : private Task {
 public:
  struct Start {
    KeySource key;
    std::optional<uint64_t> message_bytes;
    std::string_view signature = {};  // Of a verification.
  };
  struct Chunk {
    std::string_view bytes;
    bool second_pass = false;
  };
  struct End {};
  using Step = std::variant<Start, Chunk, End>;

  struct Conclusion {
    Ed25519Signer::Signature signature = {};  // Of a signing.
    Ed25519Verifier::Verdict verdict = {};    // Of a verification.
    uint32_t key_version = 0;
  };

  // `operation` is kSign or kVerify.
  LargeMessage(const Service& service, Call& call, Operation operation);

  // Takes room for the whole call, so that none is refused half-way: for the chunk that is being
  // hashed, and for one that the door reads ahead. A refusal is counted.
  absl::Status Admit();
  void TakeStep();

 protected:
  // Called on a worker. The views must last until WantsStep or Finished.
  virtual absl::StatusOr<Step> ReadStep() = 0;
  // Both are called on any thread, and must not block.
  virtual void WantsStep() = 0;
  virtual void Finished(const absl::StatusOr<Conclusion>& conclusion) = 0;

 private:
  struct Claim {
    uint32_t version;  // 0 for a key that was sent.
    Ed25519Verifier verifier;
  };

  void Run() override;
  absl::Status Accept();
  absl::Status Accept(const Start& start);
  absl::Status Accept(const Chunk& chunk);
  absl::Status Accept(End end);
  absl::Status Authorize();
  bool FindStoredKey();
  absl::Status Select(SharedKey key);
  void RecordUse(const absl::Status& look_up) const;
  absl::Status StartHashes(const Start& start);
  void HashSlice(Chunk& chunk);
  absl::StatusOr<Conclusion> Conclude();
  absl::Status Refusal(const Status& error) const;
  void Finish(const absl::StatusOr<Conclusion>& conclusion);

  const Service& service_;
  Call& call_;
  Caller caller_;  // As it is now. The call's own stays as it was, for the door to read.
  const Operation operation_;

  std::optional<Step> step_;  // Set once it has been read and accepted.
  Clock::time_point step_arrival_;
  bool key_found_ = false;  // For this step.

  bool started_ = false;
  std::optional<uint64_t> declared_bytes_;
  uint64_t first_pass_bytes_ = 0;
  std::optional<uint64_t> second_pass_bytes_;

  std::optional<std::string> key_name_;
  uint32_t key_version_ = 0;  // As asked. A signing then keeps to the version that it began with.
  SharedKey latest_;
  Selection usable_;  // Of latest_.
  SharedKey stored_;  // As it was at the start. The hashes refer to it, or to one of the next two.
  std::optional<PrivateKey> private_key_;
  std::optional<PublicKey> public_key_;

  std::optional<Ed25519Signer> signer_;
  std::vector<Claim> claims_;  // One for each version that the signature may be of.
};

}  // namespace ecsm::server
