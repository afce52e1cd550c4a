// Stream. A request counts against the stream's window from when it is read until its answer has
// been written. With the window full nothing is read, so HTTP/2 flow control slows the client.
#include <deque>
#include <optional>

#include "doors/grpc/handlers.h"
#include "doors/grpc/network_thread.h"
#include "doors/proto/operations.h"
#include "doors/proto/wire.h"
#include "support/lock.h"

namespace ecsm::server {
namespace {

// Enough for each worker to find a full slice waiting when it ends one.
constexpr size_t kWindowPerWorker = 2 * Engine::kFullBatch;
constexpr size_t kWindowBytes = 4 << 20;
// What a request in flight takes besides its own bytes.
constexpr int64_t kBytesPerItem = 3 << 10;
// A stream with more than this in flight is bulk work.
constexpr size_t kInteractiveInFlight = 8;
// After this many requests a stream gives way to other connections.
constexpr size_t kReadsToATurn = 16;

class StreamHandler final : public RpcHandler {
 public:
  explicit StreamHandler(Rpc& rpc)
      : RpcHandler(rpc), window_(kWindowPerWorker * rpc.service().workers()) {}

  // The thread that called Finish may still hold the lock.
  ~StreamHandler() override { const Lock lock(mu_); }

 private:
  // Pending refers to the call, which must therefore be built before it.
  struct ItemCall {
    Call call;
  };

  // One request, from its bytes to its answer. It owns itself.
  class Item final : ItemCall, public Pending, public Task {
   public:
    Item(StreamHandler& stream, Call item_call, size_t window_bytes)
        : ItemCall{std::move(item_call)},
          Pending(call),
          stream_(stream),
          window_bytes_(window_bytes) {}

    // Null if the item has gone.
    Pending* Read(const absl::StatusOr<std::string_view>& bytes) {
      if (!Parsed(bytes)) return nullptr;
      const absl::Status room =
          service().Admit(call, {.operations = 1, .bytes = std::ssize(*bytes) + kBytesPerItem});
      if (room.ok()) return this;
      Refuse(room);
      return nullptr;
    }

    // Has a worker read a large request.
    void ReadOnWorker(Incoming incoming) {
      const absl::Status room =
          service().Admit(call, {.bytes = static_cast<int64_t>(incoming.size()) + kBytesPerItem});
      if (!room.ok()) return RefuseUnread(incoming, room);
      large_ = std::make_unique<Incoming>(std::move(incoming));
      service().Queue(call, *this);
    }

   private:
    // A refusal needs the request's id. Inflating it for that alone would cost what the refusal is
    // to save, so a compressed one ends the stream.
    void RefuseUnread(Incoming& incoming, const absl::Status& refusal) {
      if (incoming.compressed()) return Leave(refusal);
      const absl::StatusOr<std::string_view> bytes = incoming.Unpack(kMaxRequestBytes);
      if (Parsed(bytes)) Refuse(refusal);
    }

    // False if the item has gone: a message that cannot be parsed has no id to be answered under,
    // so it ends the stream.
    bool Parsed(const absl::StatusOr<std::string_view>& bytes) {
      const absl::Status parsed = bytes.ok() ? Parse(*bytes, asked_, "request") : bytes.status();
      if (parsed.ok()) request = FromMessage(asked_.operation());
      if (!parsed.ok()) Leave(parsed);
      return parsed.ok();
    }

    void Refuse(const absl::Status& refusal) {
      service().CountRefused(OperationOf(request), call.arrival, refusal);
      Finished(refusal);
    }

    void Run() override {
      const std::unique_ptr<Incoming> incoming = std::move(large_);
      if (!call.Wanted()) return Leave(absl::CancelledError("the call has ended"));
      const Service& to = service();
      if (Pending* operation = Read(incoming->Unpack(kMaxRequestBytes))) to.Queue({&operation, 1});
    }

    void Finished(const Outcome& outcome) override {
      auto& response = arena_.Make<v1::StreamResponse>();
      response.set_id(asked_.id());
      WriteResult(request, outcome, *response.mutable_result());
      Leave(Serialize(response));
    }

    void Leave(absl::StatusOr<grpc::Slice> answer) {
      StreamHandler& stream = stream_;
      const size_t bytes = window_bytes_;
      delete this;
      stream.Answer(std::move(answer), bytes);
    }

    const Service& service() const { return stream_.rpc_.service(); }

    StreamHandler& stream_;
    const size_t window_bytes_;
    std::unique_ptr<Incoming> large_;
    InlineArena<1024> arena_;
    v1::StreamRequest& asked_ = arena_.Make<v1::StreamRequest>();
  };

  void Begin() override { rpc_.Authenticate(); }

  void OnAuthenticated(const absl::Status& known) override {
    absl::Status status = known;
    if (status.ok() && rpc_.thread().door().draining) status = ShuttingDown();
    if (status.ok()) status = rpc_.service().Admit(rpc_.call(), {.streams = 1});
    if (!status.ok()) return rpc_.Finish(status);
    rpc_.MakeLasting();
    const Lock lock(mu_);
    ReadIfRoom();
  }

  void OnChange() override {
    if (!rpc_.thread().door().draining) return;
    Acquire(mu_);
    End(absl::UnavailableError("the server is shutting down; send the unanswered requests again"));
    WriteOrFinish();
  }

  // So that a stream which sends nothing does not outlast its credential either.
  void OnSecond() override {
    if (const Lock lock(mu_); ending_) return;
    const absl::Status known = rpc_.service().Reauthenticate(rpc_.call().caller, Clock::now());
    if (known.ok()) return;
    Acquire(mu_);
    End(known);
    WriteOrFinish();
  }

  void OnRead(bool ok) override {
    const Clock::time_point now = Clock::now();
    Caller& caller = rpc_.call().caller;
    const absl::Status known = ok ? rpc_.service().Reauthenticate(caller, now) : absl::OkStatus();
    Incoming incoming = std::move(rpc_.incoming());
    const size_t size = incoming.size();
    const auto bytes = incoming.UnpackIfQuick();
    const size_t window_bytes = bytes ? size : incoming.compressed() ? kMaxRequestBytes : size;

    Acquire(mu_);
    reading_ = false;
    if (!ok || !known.ok()) End(known);
    if (ending_) return WriteOrFinish();
    const Priority priority =
        computing_ < kInteractiveInFlight ? Priority::kInteractive : Priority::kBulk;
    ++computing_;
    bytes_computing_ += window_bytes;
    ReadIfRoom();
    Relinquish(mu_);

    Item& item = *new Item(*this, {caller, rpc_.cancellation(), now, priority}, window_bytes);
    if (!bytes) return item.ReadOnWorker(std::move(incoming));
    if (Pending* operation = item.Read(*bytes)) rpc_.thread().GatherForWorkers(*operation);
  }

  void OnTurn() override {
    const Lock lock(mu_);
    reading_ = false;
    ReadIfRoom();
  }

  void Answer(absl::StatusOr<grpc::Slice> answer, size_t window_bytes) {
    Acquire(mu_);
    --computing_;
    bytes_computing_ -= window_bytes;
    if (!answer.ok()) End(answer.status());
    if (answer.ok() && !broken_) outbox_.push_back(*std::move(answer));
    WriteOrFinish();
  }

  void OnWritten(bool ok) override {
    Acquire(mu_);
    writing_ = false;
    if (!ok) {
      broken_ = true;
      outbox_.clear();
      End(absl::CancelledError("the client has gone"));
    }
    ReadIfRoom();
    WriteOrFinish();
  }

  // Takes no more requests. The first reason stands.
  void End(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (!ending_) ending_ = status;
  }

  // Only on the network thread. Whatever fills the window is followed by a write, and so by a
  // retry.
  void ReadIfRoom() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (reading_ || ending_) return;
    if (computing_ + outbox_.size() >= window_ || bytes_computing_ >= kWindowBytes) return;
    reading_ = true;
    ++reads_ % (kReadsToATurn + 1) == 0 ? rpc_.GiveWay() : rpc_.Read();
  }

  // Releases the lock. The call may be gone when it returns.
  void WriteOrFinish() ABSL_UNLOCK_FUNCTION(mu_) {
    if (writing_ || finishing_) return Relinquish(mu_);
    if (!outbox_.empty()) {
      const grpc::Slice answer = std::move(outbox_.front());
      outbox_.pop_front();
      const bool more_follow = !outbox_.empty();
      writing_ = true;
      Relinquish(mu_);
      return rpc_.Write(answer, more_follow);
    }
    if (ending_ && computing_ == 0) {
      finishing_ = true;
      rpc_.Finish(*ending_);
    }
    Relinquish(mu_);
  }

  const size_t window_;
  size_t reads_ = 0;

  absl::Mutex mu_;
  std::deque<grpc::Slice> outbox_ ABSL_GUARDED_BY(mu_);
  size_t computing_ ABSL_GUARDED_BY(mu_) = 0;
  size_t bytes_computing_ ABSL_GUARDED_BY(mu_) = 0;
  bool reading_ ABSL_GUARDED_BY(mu_) = false;
  bool writing_ ABSL_GUARDED_BY(mu_) = false;
  bool broken_ ABSL_GUARDED_BY(mu_) = false;
  bool finishing_ ABSL_GUARDED_BY(mu_) = false;
  std::optional<absl::Status> ending_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

std::unique_ptr<RpcHandler> MakeStreamHandler(Rpc& rpc) {
  return std::make_unique<StreamHandler>(rpc);
}

}  // namespace ecsm::server
