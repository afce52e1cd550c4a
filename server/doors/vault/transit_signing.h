// Transit's sign and verify: one operation, or a batch of them, and the text of their results.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "doors/http/message.h"
#include "doors/vault/transit_request.h"
#include "service/batch.h"
#include "service/service.h"

namespace ecsm::server {

class TransitSigning final : private Batch {
 public:
  // Called once, on any thread. It may destroy this object.
  using Done = std::function<void(absl::StatusOr<HttpResponse>)>;

  // `route` and `call` must outlive it.
  TransitSigning(const VaultRoute& route, TransitRequest request, Call& call, Done done);
  ~TransitSigning() override;

  // The call must have been admitted with every item. If it returns an operation, the door is to
  // give that to the service.
  [[nodiscard]] Pending* Start(const Service& service);

 private:
  class Item;
  class Items;

  // What one piece of a batch came to.
  struct Results {
    std::string text;
    bool reached_key = false;
    absl::Status key_fault;  // Of an item that did not.
  };

  std::unique_ptr<Piece> Open(size_t first, size_t count) override;
  void Finished() override;
  void FinishSingle();

  const VaultRoute& route_;
  TransitRequest request_;
  Call& call_;
  const Done done_;
  std::unique_ptr<Item> single_;
  std::vector<Results> results_;
};

}  // namespace ecsm::server
