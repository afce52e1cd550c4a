// The multiples of a public key that turn verification into two fixed-base sums.
#include <memory>
#include <vector>

#include "ecsm/keys.h"
#include "scheme/key_maker.h"

namespace ecsm {

class KeyTable {
 public:
  KeyTable(const PublicKey& key, const CurveFunctions& functions)
      : functions_(&functions), lines_((functions.table_bytes + sizeof(Line) - 1) / sizeof(Line)) {
    Product product{};
    LoadPoint(key, product);
    functions.tabulate(product.x, product.y, lines_.data());
  }

  size_t bytes() const { return functions_->table_bytes; }
  const void* DataFor(const CurveFunctions& functions) const {
    return &functions == functions_ ? lines_.data() : nullptr;
  }

 private:
  struct alignas(kTableAlignment) Line {
    std::array<uint8_t, kTableAlignment> bytes;
  };

  const CurveFunctions* functions_;
  std::vector<Line> lines_;
};

size_t PublicKey::table_bytes() const { return table_ ? table_->bytes() : 0; }

PublicKey KeyMaker::WithTable(PublicKey key, const CurveFunctions& functions) {
  key.table_ = std::make_shared<const KeyTable>(key, functions);
  return key;
}

const void* KeyMaker::TableOf(const PublicKey& key, const CurveFunctions& functions) {
  return key.table_ ? key.table_->DataFor(functions) : nullptr;
}

}  // namespace ecsm
