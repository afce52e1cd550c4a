// Many operations in one call. Workers read, compute and write them a piece at a time, so an
// operation costs the same in a batch of any size, and batches take turns with each other.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "service/service.h"

namespace ecsm::server {

inline constexpr size_t kMaxBatchOperations = 4096;

// INVALID_ARGUMENT, naming `field`, if a batch may not have so many operations.
absl::Status CheckBatchSize(std::string_view field, size_t operations);

// A door derives from it, and from Piece.
class Batch {
 public:
  static constexpr size_t kPieceOperations = 2 * Engine::kFullBatch;
  static constexpr size_t PiecesFor(size_t operations) {
    return (operations + kPieceOperations - 1) / kPieceOperations;
  }

  // Up to kPieceOperations neighbouring operations, with their memory.
  class Piece {
   public:
    virtual ~Piece() = default;
    // Each of its operations ends its Finished with this, which may destroy the piece.
    void OneFinished();

   protected:
    // All of them have finished, and the piece is about to be destroyed.
    virtual void Close() = 0;

    std::vector<Pending*> operations_;

   private:
    friend class Batch;
    Batch* batch_ = nullptr;
    std::atomic<size_t> unfinished_{0};
  };

  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  virtual ~Batch() = default;

  // `call` must have been admitted with this many operations.
  void Start(const Service& service, const Call& call, size_t operations);

 protected:
  Batch() = default;

  // Reads `count` operations from number `first` on. Called on several workers at once.
  virtual std::unique_ptr<Piece> Open(size_t first, size_t count) = 0;
  // Every piece is closed. Called once, on any thread; it may destroy this object.
  virtual void Finished() = 0;

 private:
  class Turn;

  void QueuePiece(size_t index);
  void RunPiece(size_t index);
  void PieceClosed();

  const Service* service_ = nullptr;
  const Call* call_ = nullptr;
  size_t operations_ = 0;
  std::atomic<size_t> next_piece_{0};
  std::atomic<size_t> pieces_left_{0};
};

}  // namespace ecsm::server
