// The hashes of a batch's nonces and challenges, a vector of them at a time.
#include "kernels/lane_hashes.h"

#include "hash/sha2_lanes.h"
#include "mul/shares.h"

namespace ecsm::inline ECSM_TARGET {
namespace {

constexpr size_t kHashScratchBytes = 16384;

// Writes the first `bytes` of each job's lane, from `offset` on in its output.
template <typename Sha>
void WriteOut(const typename Sha::State& state, std::span<const HashJob> jobs, size_t offset,
              size_t bytes) {
  typename Sha::Word digests[Sha::kLanes];
  Sha::ToBytes(state, digests);
  for (size_t i = 0; i < jobs.size(); ++i) std::memcpy(jobs[i].out + offset, &digests[i], bytes);
}

template <typename Sha>
void EachVector(std::span<const HashJob> jobs, const auto& work) {
  RunAndWipe(kHashScratchBytes, [&] {
    for (size_t first = 0; first < jobs.size(); first += Sha::kLanes) {
      work(jobs.subspan(first, std::min<size_t>(Sha::kLanes, jobs.size() - first)));
    }
  });
}

void Sha512(std::span<const HashJob> all) {
  using Sha = Sha2Lanes<uint64_t>;
  EachVector<Sha>(all, [](std::span<const HashJob> jobs) {
    Sha::Messages<kMaxLaneMessageBytes + Sha::kBlockBytes> messages;
    for (const HashJob& job : jobs) messages.Add(0, 0, job.parts);
    WriteOut<Sha>(messages.Absorb(Sha::Initial(8)), jobs, 0, 64);
  });
}

// RFC 2104, where the key and the tag are as long as a digest.
template <typename Cell>
class Hmac {
  using Sha = Sha2Lanes<Cell>;
  using State = typename Sha::State;
  using Word = typename Sha::Word;

 public:
  explicit Hmac(int digest_words) : words_(digest_words) {}

  void SetKey(const State& key) {
    inner_ = Keyed(key, 0x36);
    outer_ = Keyed(key, 0x5c);
  }
  State Of(const State& digest) const { return Finish(outer_, Finish(inner_, digest)); }
  State Of(const auto& messages, std::span<const Word> start) const {
    return Finish(outer_, messages.Absorb(inner_, start));
  }

 private:
  ECSM_NOINLINE State Keyed(const State& key, uint8_t pad) const {
    typename Sha::Block block;
    for (int i = 0; i < 16; ++i) block[i] = (i < words_ ? key[i] : Word{}) ^ (~Cell{0} / 255 * pad);
    State state = Sha::Initial(words_);
    Sha::Compress(state, block);
    return state;
  }

  // The digest of one block, which led to `state`, and then `digest`.
  ECSM_NOINLINE State Finish(State state, const State& digest) const {
    typename Sha::Block block;
    for (int i = 0; i < 16; ++i) block[i] = i < words_ ? digest[i] : Word{};
    block[words_] += ~(~Cell{0} >> 1);
    block[15] += static_cast<Cell>(8 * sizeof(Cell) * (16 + words_));
    Sha::Compress(state, block);
    return state;
  }

  const int words_;
  State inner_, outer_;
};

// RFC 6979, section 3.2, steps b to h.2.
template <typename Cell>
ECSM_NOINLINE void Candidates(int words, size_t bytes, std::span<const HashJob> jobs) {
  using Sha = Sha2Lanes<Cell>;
  using Word = typename Sha::Word;
  const size_t digest_bytes = words * sizeof(Cell);
  // With room for V and a separator, which differ between the two times that they are hashed.
  typename Sha::template Messages<256> seeds;
  for (const HashJob& job : jobs) seeds.Add(Sha::kBlockBytes, digest_bytes + 1, job.parts);

  Hmac<Cell> hmac(words);
  hmac.SetKey({});
  typename Sha::State v;
  v.fill(Word{} + ~Cell{0} / 255);
  for (const Cell separator : {0, 1}) {
    Word start[9];
    std::ranges::copy(v, start);
    start[words] = Word{} + (separator << (8 * sizeof(Cell) - 8));
    hmac.SetKey(hmac.Of(seeds, {start, start + words + 1}));
    v = hmac.Of(v);
  }
  for (size_t filled = 0; filled < bytes; filled += digest_bytes) {
    v = hmac.Of(v);
    WriteOut<Sha>(v, jobs, filled, digest_bytes);
  }
}

void FirstCandidates(Hash hash, size_t bytes, std::span<const HashJob> all) {
  if (hash == Hash::kSha256) {
    EachVector<Sha2Lanes<uint32_t>>(all, [&](auto jobs) { Candidates<uint32_t>(8, bytes, jobs); });
  } else {
    EachVector<Sha2Lanes<uint64_t>>(
        all, [&](auto jobs) { Candidates<uint64_t>(hash == Hash::kSha384 ? 6 : 8, bytes, jobs); });
  }
}

}  // namespace

constinit const HashFunctions kLaneHashes = {Sha512, FirstCandidates};

}  // namespace ecsm::inline ECSM_TARGET
