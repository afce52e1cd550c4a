// The multiples of a public key that turn verification into two fixed-base sums: one table for a
// lone request, and on most curves another for lanes.
#include <memory>
#include <vector>

#include "ecsm/keys.h"
#include "scheme/context.h"
#include "scheme/key_maker.h"

namespace ecsm {

class KeyTable {
 public:
  KeyTable(const PublicKey& key, const KernelSet& kernels)
      : alone_(key, &kernels.functions(key.curve())),
        in_lanes_(key, kernels.lane_tables(key.curve())) {}

  size_t bytes() const { return alone_.bytes() + in_lanes_.bytes(); }

  const void* DataFor(const Context& context) const {
    return context.strategy == Strategy::kLanes
               ? in_lanes_.DataFor(context.kernels.lane_tables(context.curve.id))
               : alone_.DataFor(&context.functions);
  }

 private:
  // Each unit has a layout of its own, so a table is only for the functions that made it.
  template <typename Maker>
  class Part {
   public:
    Part(const PublicKey& key, const Maker* maker)
        : maker_(maker), lines_((bytes() + sizeof(Line) - 1) / sizeof(Line)) {
      const PlainPoint point = PointOf(key);
      if (maker != nullptr) maker->tabulate(point.x, point.y, lines_.data());
    }

    size_t bytes() const { return maker_ != nullptr ? maker_->table_bytes : 0; }
    const void* DataFor(const Maker* maker) const {
      return maker == maker_ && maker != nullptr ? lines_.data() : nullptr;
    }

   private:
    struct alignas(kTableAlignment) Line {
      std::array<uint8_t, kTableAlignment> bytes;
    };

    const Maker* maker_;
    std::vector<Line> lines_;
  };

  Part<CurveFunctions> alone_;
  Part<LaneTables> in_lanes_;
};

size_t PublicKey::table_bytes() const { return table_ ? table_->bytes() : 0; }

PublicKey KeyMaker::WithTable(PublicKey key, const KernelSet& kernels) {
  key.table_ = std::make_shared<const KeyTable>(key, kernels);
  return key;
}

const void* KeyMaker::TableOf(const PublicKey& key, const Context& context) {
  return key.table_ ? key.table_->DataFor(context) : nullptr;
}

}  // namespace ecsm
