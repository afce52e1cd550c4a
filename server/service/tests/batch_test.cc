#include "service/batch.h"

#include <deque>

#include "service/tests/fixture.h"

namespace ecsm::server {
namespace {

// Makes a key for each even number, and asks for an unknown curve for each odd one.
class NumberedBatch final : public Batch {
 public:
  NumberedBatch(Call& call, size_t size) : call_(call), seen_(size) {}

  std::vector<Seen> Get() { return future_.get(); }

 private:
  class Item final : public Pending {
   public:
    Item(Call& call, Piece& piece, Seen& seen) : Pending(call), piece_(piece), seen_(seen) {}

   private:
    void Finished(const Outcome& outcome) override {
      seen_ = See(outcome);
      piece_.OneFinished();
    }

    Piece& piece_;
    Seen& seen_;
  };

  class NumberedPiece final : public Piece {
   public:
    NumberedPiece(NumberedBatch& batch, size_t first, size_t count) {
      for (size_t i = first; i < first + count; ++i) {
        Item& item = items_.emplace_back(batch.call_, *this, batch.seen_.at(i));
        item.request = GenerateRequest{static_cast<int>(i % 2 == 0 ? 3 : 100 + i)};
        operations_.push_back(&item);
      }
    }

   private:
    void Close() override {}
    std::deque<Item> items_;
  };

  std::unique_ptr<Piece> Open(size_t first, size_t count) override {
    return std::make_unique<NumberedPiece>(*this, first, count);
  }

  void Finished() override {
    std::promise<std::vector<Seen>> promise = std::move(promise_);
    promise.set_value(std::move(seen_));
  }

  Call& call_;
  std::vector<Seen> seen_;
  std::promise<std::vector<Seen>> promise_;
  std::future<std::vector<Seen>> future_ = promise_.get_future();
};

TEST_F(ServiceTest, EveryItemOfABatchOfAnySizeGetsItsOwnOutcome) {
  for (const int size : {0, 1, 127, 128, 129, 1000}) {
    Call call = CallBy("admin", size);
    NumberedBatch batch(call, size);
    batch.Start(service_, call, size);
    const std::vector<Seen> seen = batch.Get();
    for (int i = 0; i < size; i += 2) EXPECT_GT(seen[i].report.batch_size, 0) << i;
    for (int i = 1; i < size; i += 2) {
      EXPECT_ERROR(seen[i].status, kInvalidArgument, absl::StrCat("value ", 100 + i, ";"));
    }
  }
}

TEST_F(ServiceTest, OnlyALargerCallIsBulkWorkAndItsRoomGoesWithIt) {
  EXPECT_EQ(CallBy("admin", 8).priority, Priority::kInteractive);
  {
    const Call call = CallBy("admin", 9);
    EXPECT_EQ(call.priority, Priority::kBulk);
    EXPECT_EQ(admission_.used().operations, 9);
  }
  EXPECT_EQ(admission_.used().operations, 0);
  EXPECT_EQ(admission_.used().bytes, 0);
}

}  // namespace
}  // namespace ecsm::server
