// One operation on its way from request to result, whichever RPC brought it:
// authorize, find its stored key, read its inputs, compute, answer.
#pragma once

#include <optional>

#include "access/admission.h"
#include "doors/grpc/key_access.h"
#include "doors/proto/operations.h"
#include "ecsm/v1/crypto_service.pb.h"
#include "metrics/metrics.h"
#include "scheduler/key_tables.h"
#include "scheduler/scheduler.h"

namespace ecsm::server {

inline constexpr size_t kMaxMessageBytes = 1 << 20;

// The parts of the server that calls use. They outlive every call.
struct Services {
  const Capabilities& capabilities;
  const Gate& gate;
  Admission& admission;
  KeyTables& tables;
  Scheduler& scheduler;
  Metrics& metrics;
};

// Where an item came from. A batch's items share one.
struct Origin {
  const Services* services = nullptr;
  std::shared_ptr<const Requester> caller;
  const Cancellation* cancellation = nullptr;
  Room* ticket = nullptr;
  Clock::time_point arrival;
  Priority priority = Priority::kInteractive;
};

// Nothing if the request is not set.
std::optional<Operation> OperationOf(const v1::Operation& request);

class Item : public Job {
 public:
  // When a worker's time for reading keys runs out. Not set on any other thread.
  using SliceEnd = std::optional<Clock::time_point>;

  // The arguments must last until Finished. Private keys in `request` are wiped by then.
  Item(const Origin& origin, v1::Operation& request, v1::Result& result);

  // True if the item is ready, and the caller is to submit it. Otherwise it goes on by itself, and
  // may have finished already. A worker reads any key until its slice ends, and another thread
  // only a quick one. Otherwise the reading becomes queued work of its own.
  [[nodiscard]] bool Prepare(SliceEnd slice_end = {});
  void Submit();
  // In place of Prepare: answers with an error.
  void Fail(const absl::Status& status);

 protected:
  // The result is complete. Called once, on any thread; it may destroy the item.
  virtual void Finished() = 0;

 private:
  class SlowRead final : public Task {
   public:
    explicit SlowRead(Item& item) : item_(item) {}
    void Run() override;

   private:
    Item& item_;
  };

  void WaitForStoredKeys(KeyName key, Operation operation);
  bool TakeStoredKeys(absl::StatusOr<UsableKeys> keys, SliceEnd slice_end);
  bool ReadOrQueue(SliceEnd slice_end);
  bool Read();

  absl::Status ReadRequest(const v1::GenerateKeyRequest& request);
  absl::Status ReadRequest(const v1::EcdhRequest& request);
  absl::Status ReadRequest(const v1::SignRequest& request);
  absl::Status ReadRequest(const v1::VerifyRequest& request);
  template <typename Request>
  absl::StatusOr<const PrivateKey*> ReadOwnKey(const Request& request);
  template <typename Request, typename Target>
  absl::Status ReadSignatureInputs(const Request& request, Target& target);
  absl::Status ReadSchedule(const v1::Schedule& asked, Curve on, Operation what);
  // `key`, or the same key with its table, which then lives in public_key_.
  const PublicKey* WithTable(const PublicKey& key);

  void Done(const Execution& execution) override;
  void Dropped(DropReason reason) override;
  bool TryNextVersion();
  v1::Execution* WriteResponse(const GenerateKeyOp& done);
  v1::Execution* WriteResponse(const EcdhOp& done);
  v1::Execution* WriteResponse(const SignOp& done);
  v1::Execution* WriteResponse(const VerifyOp& done);
  void WriteError(const absl::Status& status);
  void Finish();

  const Capabilities& capabilities() const { return origin_.services->capabilities; }
  const UsableKey* stored_key() const { return stored_ ? &(*stored_)[version_index_] : nullptr; }
  uint32_t key_version() const { return stored_ ? stored_key()->version : 0; }

  const Origin& origin_;
  v1::Operation& request_;
  v1::Result& result_;
  OperationLabels labels_;
  SlowRead slow_read_{*this};

  UsableKeys stored_;
  size_t version_index_ = 0;
  std::optional<PrivateKey> private_key_;
  std::optional<PublicKey> public_key_;
};

// Wipes the private key or shared secret that a result may hold, once it has been serialized.
void WipeSecrets(v1::Result& result);
void WipeKey(v1::PrivateKey& key);

}  // namespace ecsm::server
