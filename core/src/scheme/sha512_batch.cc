#include "scheme/sha512_batch.h"

#include <algorithm>
#include <utility>

#include "scheme/hasher.h"

namespace ecsm {
namespace {

bool FitsALane(const HashJob& job) {
  size_t bytes = 0;
  for (const ByteView part : job.parts) bytes += part.size();
  return bytes <= kMaxLaneMessageBytes;
}

}  // namespace

void Sha512Batch::Finish() {
  std::span rest(jobs_, std::exchange(size_, 0));
  if (lanes_ != nullptr) {
    const auto fitting =
        static_cast<size_t>(std::partition(rest.begin(), rest.end(), FitsALane) - rest.begin());
    if (fitting >= kFewestLaneHashes) {
      lanes_->sha512(rest.first(fitting));
      rest = rest.subspan(fitting);
    }
  }
  for (const auto& [parts, out] : rest) {
    Digest(Hash::kSha512, {parts[0], parts[1], parts[2], parts[3]}, out);
  }
}

}  // namespace ecsm
