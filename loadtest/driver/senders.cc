// Unary, Batch and Stream, on gRPC's generic stub.
#include "senders.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

namespace ecsm::load {
namespace {

constexpr std::string_view kService = "/ecsm.v1.CryptoService/";

grpc::ByteBuffer ToBuffer(const google::protobuf::MessageLite& message) {
  const grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
}

bool FromBuffer(grpc::ByteBuffer& buffer, google::protobuf::MessageLite& message) {
  return grpc::SerializationTraits<google::protobuf::MessageLite>::Deserialize(&buffer, &message)
      .ok();
}

void Authorize(grpc::ClientContext& context, const Link& link) {
  if (!link.authorization.empty()) context.AddMetadata("authorization", link.authorization);
}

// Calls with one request and one response. They end by themselves, at their deadline at the latest.
class CallSender : public Sender {
 public:
  void Send(Clock::time_point intended) override {
    const size_t number = next_++;
    const size_t index = number % requests_.size();
    auto* call = new Call;
    Authorize(call->context, link_);
    call->context.set_deadline(std::chrono::system_clock::now() + link_.timeout);
    call->finished = [this, call, index, intended](bool /*ok*/) {
      const std::unique_ptr<Call> owned(call);
      if (!call->status.ok()) {
        link_.tally->Failed(call->status.error_code(), call->status.error_message(), operations_);
      } else if (!Count(call->response, intended, index)) {
        link_.tally->Failed(grpc::DATA_LOSS, "the response is malformed", operations_);
      }
      link_.on_answer(true);
    };
    call->reader = grpc::GenericStub(link_.channels[number % link_.channels.size()])
                       .PrepareUnaryCall(&call->context, method_, requests_[index], link_.queue);
    call->reader->StartCall();
    call->reader->Finish(&call->response, &call->status, &call->finished);
  }

 protected:
  CallSender(Link link, std::string_view method, size_t operations)
      : link_(std::move(link)),
        method_(std::string(kService) + std::string(method)),
        operations_(operations) {}

  virtual bool Count(grpc::ByteBuffer& response, Clock::time_point intended, size_t index) = 0;

  const Link link_;
  std::vector<grpc::ByteBuffer> requests_;

 private:
  struct Call {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
    grpc::ByteBuffer response;
    grpc::Status status;
    Event finished;
  };

  const std::string method_;
  const size_t operations_;
  std::atomic<size_t> next_{0};
};

class UnarySender final : public CallSender {
 public:
  explicit UnarySender(const Link& link)
      : CallSender(link, MethodOf(link.workload->operation()), 1) {
    for (size_t i = 0; i < Workload::kSize; ++i) {
      v1::Operation request = link.workload->at(i).request;
      requests_.push_back(ToBuffer(Member(request)));
    }
  }

 private:
  static std::string_view MethodOf(Operation operation) {
    return std::array{"GenerateKey", "Ecdh", "Sign", "Verify"}[static_cast<size_t>(operation)];
  }

  // Of an Operation or a Result.
  template <typename Union>
  google::protobuf::MessageLite& Member(Union& message) const {
    const Operation operation = link_.workload->operation();
    if (operation == Operation::kSign) return *message.mutable_sign();
    if (operation == Operation::kVerify) return *message.mutable_verify();
    if (operation == Operation::kEcdh) return *message.mutable_ecdh();
    return *message.mutable_generate_key();
  }

  bool Count(grpc::ByteBuffer& response, Clock::time_point intended, size_t index) override {
    if (!FromBuffer(response, Member(result_))) return false;
    link_.tally->Answered(intended, index, std::array{&std::as_const(result_)});
    return true;
  }

  v1::Result result_;
};

class BatchSender final : public CallSender {
 public:
  BatchSender(const Link& link, size_t size) : CallSender(link, "Batch", size), size_(size) {
    v1::BatchRequest batch;
    for (size_t i = 0; i < size; ++i) *batch.add_operations() = link.workload->at(i).request;
    requests_.push_back(ToBuffer(batch));
  }

 private:
  bool Count(grpc::ByteBuffer& response, Clock::time_point intended, size_t /*index*/) override {
    google::protobuf::Arena arena;
    v1::BatchResponse& batch = *v1::BatchResponse::default_instance().New(&arena);
    if (!FromBuffer(response, batch) || std::cmp_not_equal(batch.results_size(), size_))
      return false;
    link_.tally->Answered(intended, 0, {batch.results().data(), size_});
    return true;
  }

  const size_t size_;
};

// A request's id holds the time at which it was due and the number of its case.
class OneStream {
 public:
  OneStream(const Link& link, const std::shared_ptr<grpc::Channel>& channel) : link_(link) {
    for (size_t i = 0; i < Workload::kSize; ++i) {
      v1::StreamRequest request;
      *request.mutable_operation() = link.workload->at(i).request;
      without_id_.push_back(request.SerializeAsString());
    }
    Authorize(context_, link);
    stream_ = grpc::GenericStub(channel).PrepareCall(&context_, std::string(kService) + "Stream",
                                                     link.queue);
    stream_->StartCall(&started_);
  }

  void Send(Clock::time_point intended) {
    std::unique_lock lock(mu_);
    ++unanswered_;
    const auto nanos = static_cast<uint64_t>(std::chrono::nanoseconds(intended - epoch_).count());
    due_.push_back(nanos * Workload::kSize + next_case_++ % Workload::kSize);
    WriteNext(lock);
  }

  void Close() {
    context_.TryCancel();
    std::unique_lock lock(mu_);
    closed_ = true;
    idle_.wait(lock, [this] { return finished_ && !writing_; });
  }

 private:
  void WriteNext(std::unique_lock<std::mutex>& lock) {
    if (writing_ || broken_ || due_.empty()) return;
    v1::StreamRequest id;
    id.set_id(due_.front());
    due_.pop_front();
    grpc::WriteOptions options;
    if (!due_.empty()) options.set_buffer_hint();
    writing_ = true;
    lock.unlock();
    // Serialized messages, end to end, parse as their merger.
    const grpc::Slice bytes(id.SerializeAsString() + without_id_[id.id() % Workload::kSize]);
    stream_->Write(grpc::ByteBuffer(&bytes, 1), options, &written_);
  }

  void OnWritten(bool ok) {
    std::unique_lock lock(mu_);
    writing_ = false;
    broken_ = broken_ || !ok;
    idle_.notify_all();
    WriteNext(lock);
  }

  void OnRead(bool ok) {
    if (!ok || !FromBuffer(incoming_, response_)) {
      if (ok) context_.TryCancel();
      const std::lock_guard lock(mu_);
      broken_ = true;
      return stream_->Finish(&status_, &ended_);
    }
    stream_->Read(&incoming_, &read_);
    {
      const std::lock_guard lock(mu_);
      --unanswered_;
    }
    const std::chrono::nanoseconds due(response_.id() / Workload::kSize);
    link_.tally->Answered(epoch_ + due, response_.id(), std::array{&response_.result()});
    link_.on_answer(true);
  }

  void OnEnded() {
    const std::lock_guard lock(mu_);
    if (!closed_) {
      link_.tally->Failed(status_.error_code(), status_.error_message(), unanswered_);
      link_.on_answer(false);
    }
    finished_ = true;
    idle_.notify_all();
  }

  const Link& link_;
  const Clock::time_point epoch_ = Clock::now();
  std::vector<std::string> without_id_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer incoming_;
  v1::StreamResponse response_;
  grpc::Status status_;

  Event started_ = [this](bool ok) {
    stream_->Read(&incoming_, &read_);
    OnWritten(ok);
  };
  Event written_ = [this](bool ok) { OnWritten(ok); };
  Event read_ = [this](bool ok) { OnRead(ok); };
  Event ended_ = [this](bool /*ok*/) { OnEnded(); };

  std::mutex mu_;  // Guards all that follows.
  std::condition_variable idle_;
  std::deque<uint64_t> due_;
  uint64_t unanswered_ = 0;
  size_t next_case_ = 0;
  bool writing_ = true;  // Starting the call counts as a write.
  bool broken_ = false;
  bool closed_ = false;
  bool finished_ = false;
};

class StreamSender final : public Sender {
 public:
  explicit StreamSender(Link link) : link_(std::move(link)) {
    for (const auto& channel : link_.channels) streams_.emplace_back(link_, channel);
  }

  void Send(Clock::time_point intended) override {
    streams_[next_++ % streams_.size()].Send(intended);
  }
  void Close() override {
    for (OneStream& stream : streams_) stream.Close();
  }

 private:
  const Link link_;
  std::deque<OneStream> streams_;
  std::atomic<size_t> next_{0};
};

}  // namespace

std::unique_ptr<Sender> MakeUnarySender(const Link& link) {
  return std::make_unique<UnarySender>(link);
}

std::unique_ptr<Sender> MakeBatchSender(const Link& link, size_t batch_size) {
  return std::make_unique<BatchSender>(link, batch_size);
}

std::unique_ptr<Sender> MakeStreamSender(const Link& link) {
  return std::make_unique<StreamSender>(link);
}

}  // namespace ecsm::load
