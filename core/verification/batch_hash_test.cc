// Hashing in lanes, and the nonces that come from it, against OpenSSL on one message at a time.
#include <gtest/gtest.h>

#include "harness/random_numbers.h"
#include "harness/requests.h"
#include "harness/unit_test.h"
#include "kernels/kernel_set.h"
#include "oracle.h"
#include "scheme/hasher.h"
#include "scheme/numbers.h"
#include "scheme/sha512_batch.h"

namespace ecsm::test {
namespace {

class BatchHashes : public UnitTest {
 protected:
  Bytes RandomBytes(size_t size) {
    Bytes bytes(size);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random_());
    return bytes;
  }

  static Subject SigningInLanes() {
    const std::vector<Subject> subjects = SecretSubjects(unit());
    return *std::ranges::find_if(subjects, [](const Subject& subject) {
      return subject.operation == Operation::kSign && subject.method.lanes > 1;
    });
  }

  RandomNumbers random_;
};

// Neighbouring lanes get very different lengths, some of them too long for a lane.
TEST_P(BatchHashes, AreSha512AtEveryLength) {
  const KernelSet kernels(std::array{&unit()});
  const CurveFunctions functions{};
  Team alone;
  Sha512Batch batch({Info(unit().curve), functions, kernels, Strategy::kLanes, alone});
  std::vector<Bytes> messages(kMaxLaneMessageBytes + 140);
  for (size_t size = 0; size < messages.size(); ++size) messages[size] = RandomBytes(size);
  std::ranges::shuffle(messages, std::mt19937_64(random_()));

  std::vector<Bytes> digests(messages.size(), Bytes(kMaxDigestBytes));
  for (size_t i = 0, count = 1; i < messages.size(); count = count * 3 % (kMaxProducts + 1)) {
    for (size_t end = std::min(i + count, messages.size()); i < end; ++i) {
      const ByteView message = messages[i];
      const size_t cut = random_() % (message.size() + 1);
      batch.Add({{message.first(cut), {}, message.subspan(cut)}, digests[i].data()});
    }
    batch.Finish();
  }
  for (size_t i = 0; i < messages.size(); ++i) {
    Bytes expected(kMaxDigestBytes);
    Digest(Hash::kSha512, {messages[i]}, expected.data());
    ASSERT_EQ(digests[i], expected) << messages[i].size() << " bytes";
  }
}

// Every other key has its curve's name in its nonces, which can take another block.
TEST_P(BatchHashes, GiveTheDeterministicSignaturesOfLoneRequests) {
  const Subject subject = SigningInLanes();
  std::vector<PrivateKey> keys;
  std::vector<std::string> messages;
  for (size_t i = 0; i < kMaxProducts; ++i) {
    keys.push_back(KeyFromSeed(subject.curve, random_()));
    if (i % 2 == 1) keys.back().PutCurveInNonce();
    messages.emplace_back(random_() % 300, 'm');
  }
  // 19 with SHA-256, which is more than a vector of them, and as many with the next two.
  constexpr std::array kHashes = {Hash::kSha256, Hash::kSha384, Hash::kSha512};
  std::vector<SignOp> ops;
  for (size_t i = 0; i < kMaxProducts; ++i) {
    ops.push_back(SignRequest(keys[i], messages[i], true));
    if (subject.curve.form == CurveForm::kEdwards) continue;
    ops[i].data.hash = i < 57 ? kHashes[i % 3] : Hash::kSha224;
  }
  std::vector<SignOp> expected = ops;
  RunOn(subject, ops);
  for (size_t i = 0; i < ops.size(); ++i) {
    subject.engine.Run(subject.curve.id, expected[i]);
    ASSERT_TRUE(ops[i].status.ok());
    ASSERT_TRUE(std::ranges::equal(ops[i].signature.view(), expected[i].signature.view())) << i;
  }
}

// With the generator stuck, a hedged nonce is known but for its counter.
TEST_P(BatchHashes, GiveTheDocumentedHedgedNonces) {
  const Subject subject = SigningInLanes();
  const CurveInfo& curve = subject.curve;
  if (curve.form == CurveForm::kEdwards) return;
  const Words order = KernelSet(UnitsFor(Backend::kPortable)).functions(curve.id).order;
  const PrivateKey key = KeyFromSeed(curve, 1);
  const Bytes digest(20, 0);
  const Bytes fresh(32, 7);
  const auto expected = [&](uint64_t counter) {
    std::array<uint8_t, 15> header = {'e', 'c', 's', 'm', 'k', static_cast<uint8_t>(curve.id)};
    ToBigEndian({counter}, std::span(header).last(8));
    for (Bytes candidate(128);;) {
      for (size_t at = 0; at < curve.order_bytes; at += 64, ++header[6]) {
        Digest(Hash::kSha512, {header, key.Reveal(), Bytes(curve.order_bytes), fresh},
               &candidate[at]);
      }
      const Words k = LeftmostBits(candidate, curve.order_bits);
      if (IsSetVartime(IsNonzeroBelow(k, order))) return k;
    }
  };

  std::vector<Words> nonces;
  Seams seams;
  seams.random = [&](std::span<uint8_t> bytes) {
    std::ranges::fill(bytes, fresh[0]);
    return true;
  };
  seams.kernel = [&](const Kernel& kernel, std::span<Product> products, Team& team) {
    for (const Product& product : products) nonces.push_back(product.k);
    kernel.multiply(products, team);
  };
  const ScopedSeams scope(seams);
  std::vector ops(11, SignRequest(key, "", false));
  for (SignOp& op : ops) op.data = {digest, true, Hash::kSha1};
  RunOn(subject, ops);
  ASSERT_EQ(nonces.size(), ops.size());
  uint64_t first = 0;
  while (first < 100'000 && expected(first) != nonces[0]) ++first;
  for (size_t i = 0; i < nonces.size(); ++i) EXPECT_EQ(nonces[i], expected(first + i)) << i;
}

std::vector<NamedUnit> UnitsThatHash() {
  std::vector<NamedUnit> units = ShippedUnits();
  for (const NamedUnit& emulated : EmulatedUnits()) units.push_back(emulated);
  std::erase_if(units, [](const NamedUnit& named) { return named.unit->hashes == nullptr; });
  return units;
}

ECSM_ON_UNITS(BatchHashes, UnitsThatHash());
#if !defined(__x86_64__)  // No other processor hashes in lanes.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(BatchHashes);
#endif

}  // namespace
}  // namespace ecsm::test
