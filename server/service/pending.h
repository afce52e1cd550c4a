// One operation on its way from request to outcome, whichever door brought it:
// authorize, find its stored key, read its inputs, compute, answer.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ecsm/engine.h"
#include "keys/keyring.h"
#include "metrics/metrics.h"
#include "service/call.h"
#include "service/requests.h"

namespace ecsm::server {

class Service;

// A door derives from it, fills in `request`, and gives it to Service::Run. From then until
// Finished it is the service's, and the call and the memory that `request` views must last.
class Pending : private Job {
 public:
  explicit Pending(Call& call) : call_(call) {}

  Request request;

 protected:
  // For a wire format in which the request's meaning depends on the stored key's curve: it may
  // change all of `request` but its key, or refuse. Called on any thread, once the caller is known
  // to be allowed the key.
  virtual absl::Status KeyFound(Curve /*curve*/) { return absl::OkStatus(); }
  // Called exactly once, on any thread. It must not block, and may destroy this object.
  virtual void Finished(const Outcome& outcome) = 0;

 private:
  friend class Service;
  friend class Batch;
  class KeyFinder;

  // When a worker's time for reading keys runs out. Not set on any other thread.
  using SliceEnd = std::optional<Clock::time_point>;
  using Jobs = absl::InlinedVector<Job*, 2 * Engine::kFullBatch>;

  // Where the steps before the scheduler leave an operation.
  enum class Fate : uint8_t {
    kReady,  // Still the caller's, who is to give it to the scheduler.
    kGone,   // It goes on by itself, and may be destroyed already.
  };

  class SlowRead final : public Task {
   public:
    explicit SlowRead(Pending& pending) : pending_(pending) {}
    void Run() override;

   private:
    Pending& pending_;
  };

  // Takes each operation as far as it can go without waiting, and returns those that are ready.
  static Jobs Prepare(const Service& service, std::span<Pending* const> operations,
                      SliceEnd slice_end);

  // pending.cc: the way to the scheduler.
  Fate Prepare(KeyFinder& finder, Clock::time_point now, SliceEnd slice_end);
  absl::Status Authorize(Clock::time_point now);
  absl::Status SelectVersions(const StoredKey& key);
  void WaitForStoredKey();
  Fate TakeStoredKey(SharedKey key, SliceEnd slice_end);
  void RecordUse(const absl::Status& look_up) const;
  Fate ReadOrQueue(SliceEnd slice_end);
  Fate ReadNow();
  void Submit();

  // pending_inputs.cc: defaults and limits.
  bool HasSlowKey() const;
  absl::Status Read(const absl::Status& unreadable) { return unreadable; }
  absl::Status Read(const GenerateRequest& asked);
  absl::Status Read(const EcdhRequest& asked);
  absl::Status Read(const SignRequest& asked);
  absl::Status Read(const VerifyRequest& asked);
  absl::StatusOr<const PrivateKey*> ReadOwnKey(const KeySource& key);
  template <typename Op>
  absl::Status ReadInput(const SignatureInput& input, Op& target);
  absl::Status ReadSchedule(const AskedSchedule& asked, Curve on);
  // `key`, or the same key with its table, which then lives in public_key_.
  const PublicKey* WithTable(const PublicKey& key);

  // pending_outcome.cc: the way back.
  void Done(const Execution& execution) override;
  void Dropped(DropReason reason) override;
  bool TryNextVersion();
  Answer AnswerOf(const Execution& execution) const;
  Fate Fail(const absl::Status& status);

  const Caller& caller() const { return renewed_caller_ ? *renewed_caller_ : call_.caller; }
  const KeyRef* key_ref() const;
  const KeyVersion& version() const { return *versions_[version_index_]; }

  Call& call_;
  const Service* service_ = nullptr;
  std::unique_ptr<Caller> renewed_caller_;  // Set if the policy has changed since the call began.
  OperationLabels labels_;
  SlowRead slow_read_{*this};

  SharedKey stored_;
  Selection versions_;  // Of stored_. The first is tried first.
  size_t version_index_ = 0;
  std::optional<PrivateKey> private_key_;
  std::optional<PublicKey> public_key_;
};

}  // namespace ecsm::server
