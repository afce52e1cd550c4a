// Batch. The network thread only finds where each operation's bytes lie. Workers then parse,
// compute and serialize a piece at a time, so an operation costs the same in a batch of any size,
// and batches take turns with each other. Serialized pieces, end to end, are the response.
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>
#include <optional>
#include <vector>

#include "doors/grpc/call.h"
#include "doors/grpc/wire.h"

namespace ecsm::server {
namespace {

constexpr size_t kMaxBatchOperations = 4096;
constexpr size_t kPieceOperations = 2 * Engine::kFullBatch;
// A batch no larger than this is served as promptly as a single call.
constexpr size_t kInteractiveOperations = 8;

// The bytes of each of a BatchRequest's operations.
absl::StatusOr<std::vector<std::string_view>> SplitBatch(std::string_view request) {
  using google::protobuf::internal::WireFormatLite;
  constexpr uint32_t kOperationTag = WireFormatLite::MakeTag(
      v1::BatchRequest::kOperationsFieldNumber, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
  const auto malformed = [] { return BadField("request", "is not a well-formed protocol buffer"); };

  std::vector<std::string_view> operations;
  google::protobuf::io::CodedInputStream in(AsBytes(request).data(),
                                            static_cast<int>(request.size()));
  while (std::cmp_less(in.CurrentPosition(), request.size())) {
    const uint32_t tag = in.ReadTag();
    if (tag != kOperationTag) {
      if (!WireFormatLite::SkipField(&in, tag)) return malformed();
      continue;
    }
    if (operations.size() == kMaxBatchOperations) {
      return BadField("operations", "has more than the limit of 4096 in a batch");
    }
    int size = 0;
    if (!in.ReadVarintSizeAsInt(&size) || !in.Skip(size)) return malformed();
    operations.push_back(request.substr(in.CurrentPosition() - size, size));
  }
  return operations;
}

class BatchCall final : public UnaryCall {
 public:
  explicit BatchCall(Listener& listener) : UnaryCall(listener) {
    Listen(&RawCryptoService::RequestBatch);
  }

 private:
  class Piece;

  void ListenAgain() override { ListenForBatch(listener_); }
  void Begin() override;
  absl::Status Accept();
  void StartPiece(size_t index);
  void PieceDone(size_t index, grpc::Slice answer);

  grpc::Slice bytes_;
  std::vector<std::string_view> operations_;  // Into bytes_.
  std::vector<grpc::Slice> answers_;          // One for each piece.
  std::atomic<size_t> next_piece_{0};
  std::atomic<size_t> pieces_left_{0};
};

// Up to kPieceOperations neighbouring operations. It waits in the queue as a few bytes, and takes
// the memory for its items only when its turn comes.
class BatchCall::Piece final : public Task {
 public:
  Piece(BatchCall& call, size_t index) : call_(call), index_(index) {}

  void Run() override {
    const size_t first = index_ * kPieceOperations;
    const size_t count = std::min(kPieceOperations, call_.operations_.size() - first);
    Scheduler& scheduler = call_.services().scheduler;
    room_ = std::make_unique<Room>(count);
    unfinished_ = count + 1;

    const Clock::time_point slice_end = Clock::now() + kSlice;
    std::array<Job*, kPieceOperations> ready;
    size_t ready_count = 0;
    for (size_t i = 0; i < count; ++i) {
      auto& request = room_->arena.Make<v1::Operation>();
      const absl::Status parsed = Parse(call_.operations_[first + i], request, "operation");
      Item& item = room_->items[i].emplace(*this, request, *room_->response.add_results());
      if (!parsed.ok()) {
        item.Fail(parsed);
      } else if (item.Prepare(slice_end)) {
        ready[ready_count++] = &item;
      }
    }
    scheduler.Submit({ready.data(), ready_count});
    OneFinished();
  }

 private:
  class PieceItem final : public Item {
   public:
    PieceItem(Piece& piece, v1::Operation& request, v1::Result& result)
        : Item(piece.call_.origin_, request, result), piece_(piece) {}

   private:
    void Finished() override { piece_.OneFinished(); }
    Piece& piece_;
  };

  struct Room {
    explicit Room(size_t count) : items(count) {
      response.mutable_results()->Reserve(static_cast<int>(count));
    }

    InlineArena<48 << 10> arena;
    v1::BatchResponse& response = arena.Make<v1::BatchResponse>();
    std::vector<std::optional<PieceItem>> items;
  };

  void OneFinished() {
    if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
    grpc::Slice answer = Serialize(room_->response);
    for (v1::Result& result : *room_->response.mutable_results()) WipeSecrets(result);
    BatchCall& call = call_;
    const size_t index = index_;
    delete this;
    call.PieceDone(index, std::move(answer));
  }

  BatchCall& call_;
  const size_t index_;
  std::unique_ptr<Room> room_;
  std::atomic<size_t> unfinished_{0};  // The items, and Run itself.
};

void BatchCall::Begin() {
  if (const absl::Status status = Accept(); !status.ok()) {
    const size_t count = std::max<size_t>(operations_.size(), 1);
    services().metrics.Failed({}, origin_.arrival, status.code(), count);
    bytes_ = {};
    return Refuse(status);
  }
  const size_t pieces = (operations_.size() + kPieceOperations - 1) / kPieceOperations;
  if (pieces == 0) {
    const grpc::Slice empty;
    return Respond({&empty, 1});
  }
  answers_.resize(pieces);
  pieces_left_ = pieces;
  // Enough open pieces to keep every worker busy. Each that ends starts another.
  const size_t open = std::min<size_t>(pieces, services().scheduler.workers() + 1);
  next_piece_ = open;
  for (size_t i = 0; i < open; ++i) StartPiece(i);
}

absl::Status BatchCall::Accept() {
  if (absl::Status known = Authenticate(); !known.ok()) return known;
  bytes_ = Flatten(request_);
  request_.Clear();
  absl::StatusOr<std::vector<std::string_view>> operations = SplitBatch(View(bytes_));
  if (!operations.ok()) return operations.status();
  operations_ = *std::move(operations);
  if (operations_.size() > kInteractiveOperations) origin_.priority = Priority::kBulk;
  return TakeRoom(std::ssize(operations_), bytes_.size());
}

void BatchCall::StartPiece(size_t index) {
  services().scheduler.Submit(*new Piece(*this, index), origin_.priority);
}

void BatchCall::PieceDone(size_t index, grpc::Slice answer) {
  answers_[index] = std::move(answer);
  if (const size_t next = next_piece_++; next < answers_.size()) StartPiece(next);
  if (--pieces_left_ > 0) return;
  services().metrics.BatchAnswered(Clock::now() - origin_.arrival);
  const std::vector<grpc::Slice> answers = std::move(answers_);
  Respond(answers);
}

}  // namespace

void ListenForBatch(Listener& listener) { new BatchCall(listener); }

}  // namespace ecsm::server
