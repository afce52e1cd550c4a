#include "service/batch.h"

#include <algorithm>

namespace ecsm::server {

absl::Status CheckBatchSize(std::string_view field, size_t operations) {
  if (operations <= kMaxBatchOperations) return absl::OkStatus();
  return BadField(field, "has more than the limit of 4096 in a batch");
}

// A piece waits in the queue as these few bytes, and takes its memory only when its turn comes.
class Batch::Turn final : public Task {
 public:
  Turn(Batch& batch, size_t index) : batch_(batch), index_(index) {}

  void Run() override {
    Batch& batch = batch_;
    const size_t index = index_;
    delete this;
    batch.RunPiece(index);
  }

 private:
  Batch& batch_;
  const size_t index_;
};

void Batch::Start(const Service& service, const Call& call, size_t operations) {
  const size_t pieces = PiecesFor(operations);
  if (pieces == 0) return Finished();
  service_ = &service;
  call_ = &call;
  operations_ = operations;
  pieces_left_ = pieces;
  // Enough open pieces to keep every worker busy. Each that closes starts another.
  const size_t open = std::min<size_t>(pieces, service.workers() + 1);
  next_piece_ = open;
  for (size_t i = 0; i < open; ++i) QueuePiece(i);
}

void Batch::QueuePiece(size_t index) { service_->Queue(*call_, *new Turn(*this, index)); }

void Batch::RunPiece(size_t index) {
  const Clock::time_point slice_end = Clock::now() + kSlice;
  const size_t first = index * kPieceOperations;
  Piece& piece = *Open(first, std::min(kPieceOperations, operations_ - first)).release();
  piece.batch_ = this;
  piece.unfinished_ = piece.operations_.size() + 1;  // This function holds it open too.
  service_->parts().scheduler.RunOrSubmitFromTask(
      Pending::Prepare(*service_, piece.operations_, slice_end), slice_end);
  piece.OneFinished();
}

void Batch::Piece::OneFinished() {
  if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  Close();
  Batch& batch = *batch_;
  delete this;
  batch.PieceClosed();
}

void Batch::PieceClosed() {
  if (const size_t next = next_piece_++; next < PiecesFor(operations_)) QueuePiece(next);
  if (--pieces_left_ > 0) return;
  service_->parts().metrics.BatchAnswered(Clock::now() - call_->arrival);
  Finished();
}

}  // namespace ecsm::server
