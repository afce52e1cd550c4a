// Stream. A request counts against the stream's window from when it is read until its answer has
// been written. With the window full nothing is read, so HTTP/2 flow control slows the client.
#include <deque>
#include <mutex>
#include <optional>

#include "doors/grpc/call.h"
#include "doors/grpc/wire.h"

namespace ecsm::server {
namespace {

// Enough for each worker to find a full slice waiting when it ends one.
constexpr size_t kWindowPerWorker = 2 * Engine::kFullBatch;
constexpr size_t kWindowBytes = 4 << 20;
// What a request in flight takes besides its own bytes.
constexpr int64_t kBytesPerItem = 2 << 10;
// A stream with more than this in flight is bulk work.
constexpr size_t kInteractiveInFlight = 8;
// After this many requests a stream gives way to other connections.
constexpr size_t kReadsToATurn = 16;
// A credential that is withdrawn stops working on an open stream within this time.
constexpr Nanos kAuthenticationLife = std::chrono::milliseconds(100);

class StreamCall final : public Call, Drainable {
 public:
  explicit StreamCall(Listener& listener)
      : Call(listener), window_(kWindowPerWorker * services().scheduler.workers()) {
    grpc::ServerCompletionQueue* queue = listener.queue.get();
    listener.service.RequestStream(&context_, &stream_, queue, queue, requested_tag());
  }

  ~StreamCall() override {
    listener_.streams.Remove(*this);
    const std::lock_guard lock(mu_);  // The thread that called Finish may still hold it.
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // What an item refers to, and so must be built before it.
  struct Messages {
    explicit Messages(Origin from) : origin(std::move(from)) { origin.ticket = &ticket; }

    Origin origin;
    InlineArena<1024> arena;
    v1::StreamRequest& request = arena.Make<v1::StreamRequest>();
    v1::StreamResponse& response = arena.Make<v1::StreamResponse>();
    Room ticket;
    size_t bytes = 0;
  };

  class StreamItem final : public Item {
   public:
    StreamItem(StreamCall& call, std::unique_ptr<Messages> messages)
        : Item(messages->origin, *messages->request.mutable_operation(),
               *messages->response.mutable_result()),
          call_(call),
          messages_(std::move(messages)) {}

   private:
    void Finished() override {
      messages_->response.set_id(messages_->request.id());
      grpc::Slice answer = Serialize(messages_->response);
      WipeSecrets(*messages_->response.mutable_result());
      StreamCall& call = call_;
      const size_t bytes = messages_->bytes;
      delete this;
      call.Answer(std::move(answer), bytes);
    }

    StreamCall& call_;
    std::unique_ptr<Messages> messages_;
  };

  void ListenAgain() override { ListenForStream(listener_); }

  void Begin() override {
    absl::Status status = Authenticate();
    authenticated_at_ = origin_.arrival;
    if (status.ok()) {
      room_ = Admit({.streams = 1}, Priority::kInteractive);
      status = room_.ok() ? listener_.streams.Add(*this) : room_.status();
    }
    Lock lock(mu_);
    if (!status.ok()) End(status);
    ReadIfRoom();
    WriteOrFinish(lock);
  }

  void Drain() override {
    Lock lock(mu_);
    End(absl::UnavailableError("the server is shutting down; send the unanswered requests again"));
    WriteOrFinish(lock);
  }

  void OnRead(bool ok) {
    auto messages = std::make_unique<Messages>(origin_);
    const absl::Status status = ok ? TakeRequest(*messages) : absl::OkStatus();
    Lock lock(mu_);
    reading_ = false;
    if (!ok || !status.ok()) End(status);
    if (ending_) {
      WriteOrFinish(lock);
    } else {
      if (computing_ >= kInteractiveInFlight) messages->origin.priority = Priority::kBulk;
      ++computing_;
      bytes_computing_ += messages->bytes;
      ReadIfRoom();
      lock.unlock();
      Start(std::move(messages));
    }
    Release();
  }

  void OnTurn(bool /*ok*/) {
    Lock lock(mu_);
    reading_ = false;
    ReadIfRoom();
    lock.unlock();
    Release();
  }

  absl::Status TakeRequest(Messages& messages) {
    const grpc::Slice bytes = Flatten(incoming_);
    incoming_.Clear();
    messages.bytes = bytes.size();
    messages.origin.arrival = Clock::now();
    if (messages.origin.arrival - authenticated_at_ > kAuthenticationLife) {
      if (absl::Status known = Authenticate(); !known.ok()) return known;
      authenticated_at_ = messages.origin.arrival;
      messages.origin.caller = origin_.caller;
    }
    // A message that cannot be parsed has no id to answer under, so it ends the stream.
    return Parse(View(bytes), messages.request, "request");
  }

  void Start(std::unique_ptr<Messages> messages) {
    absl::StatusOr<Room> ticket = Admit({1, static_cast<int64_t>(messages->bytes) + kBytesPerItem},
                                        messages->origin.priority);
    if (ticket.ok()) messages->ticket = std::move(*ticket);
    Item& item = *new StreamItem(*this, std::move(messages));
    if (!ticket.ok()) return item.Fail(ticket.status());
    // Never RunOrSubmit: computing here would keep the requests behind this one from gathering.
    if (item.Prepare()) item.Submit();
  }

  void Answer(grpc::Slice answer, size_t request_bytes) {
    Lock lock(mu_);
    --computing_;
    bytes_computing_ -= request_bytes;
    if (!broken_) outbox_.push_back(std::move(answer));
    WriteOrFinish(lock);
  }

  void OnWritten(bool ok) {
    Lock lock(mu_);
    writing_ = false;
    if (!ok) {
      broken_ = true;
      outbox_.clear();
      End(absl::CancelledError("the client has gone"));
    }
    ReadIfRoom();
    WriteOrFinish(lock);
  }

  // The three below need mu_.

  // Takes no more requests. The first reason stands.
  void End(const absl::Status& status) {
    if (!ending_) ending_ = status;
  }

  // Only on the queue's thread. Whatever fills the window is followed by a write, and so by a
  // retry.
  void ReadIfRoom() {
    if (reading_ || ending_) return;
    if (computing_ + outbox_.size() >= window_ || bytes_computing_ >= kWindowBytes) return;
    reading_ = true;
    Hold();
    if (++reads_ % (kReadsToATurn + 1) == 0) return listener_.giving_way.push_back(&turn_);
    stream_.Read(&incoming_, read_.tag());
  }

  // Releases the lock. The call may be gone when it returns.
  void WriteOrFinish(Lock& lock) {
    if (writing_ || finishing_) return lock.unlock();
    if (!outbox_.empty()) {
      const grpc::ByteBuffer answer(&outbox_.front(), 1);
      outbox_.pop_front();
      grpc::WriteOptions options;
      if (!outbox_.empty()) options.set_buffer_hint();  // One system call for all that is ready.
      writing_ = true;
      lock.unlock();
      return stream_.Write(answer, options, written_.tag());
    }
    if (ending_ && computing_ == 0) {
      finishing_ = true;
      stream_.Finish(ToGrpc(*ending_), finished_tag());
    }
    lock.unlock();
  }

  const size_t window_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  EventOf<StreamCall, &StreamCall::OnRead> read_{this};
  EventOf<StreamCall, &StreamCall::OnWritten> written_{this};
  EventOf<StreamCall, &StreamCall::OnTurn> turn_{this};
  grpc::ByteBuffer incoming_;
  size_t reads_ = 0;
  absl::StatusOr<Room> room_;
  Clock::time_point authenticated_at_;

  std::mutex mu_;  // Guards all that follows.
  std::deque<grpc::Slice> outbox_;
  size_t computing_ = 0;
  size_t bytes_computing_ = 0;
  bool reading_ = false;
  bool writing_ = false;
  bool broken_ = false;
  bool finishing_ = false;
  std::optional<absl::Status> ending_;
};

}  // namespace

void ListenForStream(Listener& listener) { new StreamCall(listener); }

}  // namespace ecsm::server
