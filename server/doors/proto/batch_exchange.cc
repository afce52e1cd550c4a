// Batch. The door's thread only finds where each operation's bytes lie; workers parse and
// serialize them. Serialized pieces, end to end, are the response.
#include <optional>
#include <vector>

#include "doors/proto/exchanges.h"
#include "doors/proto/operations.h"
#include "doors/proto/wire.h"
#include "service/batch.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Fields that a newer client may send beside the operations.
constexpr size_t kMaxOtherFields = 64;

// The bytes of each of a BatchRequest's operations.
absl::StatusOr<std::vector<std::string_view>> SplitBatch(std::string_view request) {
  std::vector<std::string_view> operations;
  size_t other_fields = 0;
  FieldWalker walker(request);
  while (const std::optional<FieldWalker::Field> field = walker.Next()) {
    if (field->number == v1::BatchRequest::kOperationsFieldNumber && field->bytes &&
        !walker.in_group()) {
      operations.push_back(*field->bytes);
      ECSM_RETURN_IF_ERROR(CheckBatchSize("operations", operations.size()));
    } else if (++other_fields > kMaxOtherFields) {
      return BadField("request", "has more than the limit of 64 fields");
    }
  }
  if (walker.malformed()) return BadField("request", "is not a well-formed protocol buffer");
  return operations;
}

class MessagePiece final : public Batch::Piece {
 public:
  MessagePiece(Call& call, std::span<const std::string_view> operations, std::string& answer)
      : items_(operations.size()), answer_(answer) {
    response_.mutable_results()->Reserve(static_cast<int>(operations.size()));
    operations_.reserve(operations.size());
    for (size_t i = 0; i < operations.size(); ++i) {
      auto& asked = arena_.Make<v1::Operation>();
      const absl::Status parsed = Parse(operations[i], asked, "operation");
      Item& item = items_[i].emplace(call, *this, *response_.add_results());
      item.request = parsed.ok() ? FromMessage(asked) : parsed;
      operations_.push_back(&item);
    }
  }

 private:
  class Item final : public Pending {
   public:
    Item(Call& call, Piece& piece, v1::Result& result)
        : Pending(call), piece_(piece), result_(result) {}

   private:
    void Finished(const Outcome& outcome) override {
      WriteResult(request, outcome, result_);
      piece_.OneFinished();
    }

    Piece& piece_;
    v1::Result& result_;
  };

  void Close() override { answer_ = response_.SerializeAsString(); }

  InlineArena<48 << 10> arena_;
  v1::BatchResponse& response_ = arena_.Make<v1::BatchResponse>();
  std::vector<std::optional<Item>> items_;
  std::string& answer_;
};

class BatchExchange final : public Exchange, Batch {
 public:
  BatchExchange(const Service& service, Call& call, Responder& responder)
      : service_(service), call_(call), responder_(responder) {}

  Pending* Start(std::string_view request) override {
    if (const absl::Status accepted = Accept(request); !accepted.ok()) {
      service_.CountRefused(std::nullopt, call_.arrival, accepted,
                            std::max<size_t>(operations_.size(), 1));
      operations_ = std::vector<std::string_view>();
      responder_.Refuse(accepted);
    } else {
      Batch::Start(service_, call_, operations_.size());
    }
    return nullptr;
  }

 private:
  absl::Status Accept(std::string_view request) {
    ECSM_ASSIGN_OR_RETURN(operations_, SplitBatch(request));
    ECSM_RETURN_IF_ERROR(service_.Admit(call_, {.operations = std::ssize(operations_),
                                                .bytes = std::ssize(request) + kBytesPerCall}));
    bytes_ = request;
    for (std::string_view& operation : operations_) {
      operation =
          std::string_view(bytes_).substr(operation.data() - request.data(), operation.size());
    }
    answers_.resize(PiecesFor(operations_.size()));
    return absl::OkStatus();
  }

  std::unique_ptr<Piece> Open(size_t first, size_t count) override {
    return std::make_unique<MessagePiece>(call_, std::span(operations_).subspan(first, count),
                                          answers_[first / kPieceOperations]);
  }

  void Finished() override {
    call_.room.ReleaseOperations();
    responder_.Respond(std::move(answers_));
  }

  const Service& service_;
  Call& call_;
  Responder& responder_;
  std::string bytes_;
  std::vector<std::string_view> operations_;  // Into bytes_.
  std::vector<std::string> answers_;          // One for each piece.
};

}  // namespace

std::unique_ptr<Exchange> MakeBatchExchange(const Service& service, Call& call,
                                            Responder& responder) {
  return std::make_unique<BatchExchange>(service, call, responder);
}

}  // namespace ecsm::server
