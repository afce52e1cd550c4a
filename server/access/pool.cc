#include "access/pool.h"

#include <algorithm>

namespace ecsm::server {

Fit Pool::Judge(int64_t used, const Holding& holding, int weight, int64_t amount, bool bulk) const {
  const int64_t open = bulk ? bands_.open_to_bulk : bands_.open;
  const int64_t after = used + amount;
  if (after <= open || used == 0) return Fit::kFits;

  const int64_t word = holding.word_;
  const int64_t held = Holding::AmountOf(word);
  // The sum follows the words by an instant, so it may lack this holder's weight.
  const int64_t others = std::max<int64_t>(weights_ - Holding::WeightOf(word), 0);
  // Beside a heavy weight or a crowd, a share alone would not cover even light use.
  const int64_t share = std::max(open * weight / (others + weight), bands_.limit / 128);
  if (held > 0 && held + amount > share) return Fit::kOverShare;
  if (after <= bands_.shared) return Fit::kFits;
  return held + amount <= (bands_.limit - used + 3) / 4 ? Fit::kFits : Fit::kFull;
}

Fit Pool::Take(Holding& holding, int weight, int64_t amount, bool bulk) {
  if (amount == 0) return Fit::kFits;
  // An amount is counted for an instant before it is judged, and a large one could turn others away
  // meanwhile. Looking first costs a second trip of the cache line, which small ones are spared.
  if (amount > bands_.limit / 1024) {
    if (const Fit fit = Judge(used_, holding, weight, amount, bulk); fit != Fit::kFits) return fit;
  }
  const Fit fit = Judge(used_.fetch_add(amount), holding, weight, amount, bulk);
  if (fit == Fit::kFits) {
    CountWeight(holding, holding.word_ += amount * Holding::kUnit, weight);
  } else {
    used_ -= amount;
  }
  return fit;
}

void Pool::Give(Holding& holding, int64_t amount) {
  if (amount == 0) return;
  used_ -= amount;
  int64_t word = holding.word_ -= amount * Holding::kUnit;
  // If the word has changed, the holder has taken more, and its weight still counts.
  if (const int64_t counted = Holding::WeightOf(word);
      Holding::AmountOf(word) == 0 && holding.word_.compare_exchange_strong(word, 0)) {
    weights_ -= counted;
  }
}

// The caller's own amount is in `word`, so no Give can clear it meanwhile.
void Pool::CountWeight(Holding& holding, int64_t word, int64_t weight) {
  while (const int64_t change = weight - Holding::WeightOf(word)) {
    if (holding.word_.compare_exchange_weak(word, word + change)) {
      weights_ += change;
      return;
    }
  }
}

}  // namespace ecsm::server
