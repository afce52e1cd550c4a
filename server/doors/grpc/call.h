// What the calls of CryptoService have in common. Each is an object that waits on a completion
// queue for its request, makes its own successor, and deletes itself after its last event.
#pragma once

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "doors/grpc/event.h"
#include "doors/grpc/item.h"
#include "ecsm/v1/crypto_service.grpc.pb.h"

namespace ecsm::server {

using RawCryptoService =
    v1::CryptoService::WithRawMethod_GenerateKey<v1::CryptoService::WithRawMethod_Ecdh<
        v1::CryptoService::WithRawMethod_Sign<v1::CryptoService::WithRawMethod_Verify<
            v1::CryptoService::WithRawMethod_Batch<v1::CryptoService::WithRawMethod_Stream<
                v1::CryptoService::WithRawMethod_GetCapabilities<v1::CryptoService::Service>>>>>>>;

// A call that would go on for ever unless told to end.
class Drainable {
 public:
  // From any thread: take no more requests, answer those taken, and end.
  virtual void Drain() = 0;

 protected:
  ~Drainable() = default;
};

// The open streams.
class StreamSet {
 public:
  absl::Status Add(Drainable& stream);
  void Remove(Drainable& stream);
  void DrainAll();

 private:
  std::mutex mu_;
  absl::flat_hash_set<Drainable*> open_;  // Guarded by mu_.
  bool draining_ = false;                 // Guarded by mu_.
};

// One completion queue. A single thread fires all of its events.
struct Listener {
  const Services& services;
  RawCryptoService& service;
  StreamSet& streams;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::atomic<int> calls{0};         // Those that wait for a request included.
  std::vector<Event*> giving_way{};  // Fired once other connections have had their turn.
};

class Call {
 public:
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

 protected:
  explicit Call(Listener& listener);

  // Makes another call of the same method wait for the next request.
  virtual void ListenAgain() = 0;
  // The request has arrived. This must lead to one Finish with finished_tag().
  virtual void Begin() = 0;

  // Sets origin_.caller.
  absl::Status Authenticate();
  // RESOURCE_EXHAUSTED if the queue has no room.
  absl::StatusOr<Room> Admit(Amount amount, Priority priority) const;

  // The call lives until each Hold has had its Release. Only on the queue's thread.
  void Hold() { ++holds_; }
  void Release();

  const Services& services() const { return listener_.services; }
  void* requested_tag() { return requested_.tag(); }
  void* finished_tag() { return finished_.tag(); }

  Listener& listener_;
  grpc::ServerContext context_;
  Cancellation cancellation_;
  Origin origin_;

 private:
  void OnRequested(bool ok);
  void OnClosed(bool ok);
  void OnFinished(bool /*ok*/) { Release(); }

  EventOf<Call, &Call::OnRequested> requested_{this};
  EventOf<Call, &Call::OnClosed> closed_{this};
  EventOf<Call, &Call::OnFinished> finished_{this};
  int holds_ = 2;  // For closed_ and finished_.
};

// A call with one request and one response.
class UnaryCall : public Call {
 protected:
  using Responder = grpc::ServerAsyncResponseWriter<grpc::ByteBuffer>;
  // One of RawCryptoService's Request methods.
  using Method = void (RawCryptoService::*)(grpc::ServerContext*, grpc::ByteBuffer*, Responder*,
                                            grpc::CompletionQueue*, grpc::ServerCompletionQueue*,
                                            void*);

  using Call::Call;

  void Listen(Method method);
  // Takes room in the queue for as long as the call needs it.
  absl::Status TakeRoom(int64_t operations, size_t request_bytes);
  // Either ends the call, from any thread.
  void Respond(std::span<const grpc::Slice> response);
  void Refuse(const absl::Status& status);

  grpc::ByteBuffer request_;

 private:
  Responder responder_{&context_};
  Room ticket_;
};

// Each makes a call, which owns itself, wait for a request.
void ListenForSingle(Listener& listener, Operation operation);
void ListenForCapabilities(Listener& listener);
void ListenForBatch(Listener& listener);
void ListenForStream(Listener& listener);

}  // namespace ecsm::server
