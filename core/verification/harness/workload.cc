#include "harness/workload.h"

#include <algorithm>
#include <cstdlib>

namespace ecsm::test {
namespace {

size_t DefaultCount(const Subject& subject) {
  if (subject.method.strategy == Strategy::kSequential) {
    return subject.operation == Operation::kSign ? 4 : 2;
  }
  if (subject.method.lanes > 1 && subject.operation == Operation::kGenerateKey) {
    return kManyVectors * subject.method.lanes;
  }
  // Three signatures in four are deterministic, and over two vectors of those are checked as one.
  const size_t vectors = subject.operation == Operation::kSign ? 3 : 1;
  if (subject.method.lanes > 1) return vectors * subject.method.lanes + 1;
  return subject.operation == Operation::kSign ? 2 : 1;
}

}  // namespace

std::vector<uint8_t> RandomScalar(const CurveInfo& curve, std::mt19937_64& random) {
  std::vector<uint8_t> scalar(curve.order_bytes);
  std::ranges::generate(scalar, std::ref(random));
  scalar.front() &= (1U << (curve.order_bits - 1) % 8) - 1;
  scalar[1] |= 1;
  return scalar;
}

Workload::Workload(const Subject& subject, size_t count, size_t first_kind)
    : subject_(subject),
      first_kind_(first_kind),
      items_(count > 0 ? count : DefaultCount(subject)) {
  for (Item& item : items_) item.scalar.resize(subject.curve.order_bytes);
  Seed(~uint64_t{0});
  ParseKeys();
  peer_ = *subject.engine.DerivePublicKey(*items_[0].key);
  Seed(1);
}

void Workload::Seed(uint64_t seed) {
  std::mt19937_64 random(seed);
  for (size_t i = 0; i < items_.size(); ++i) {
    std::vector<uint8_t>& scalar = items_[i].scalar;
    std::ranges::copy(RandomScalar(subject_.curve, random), scalar.begin());
    if (seed != kTinyKeys) continue;
    std::ranges::fill(scalar, 0);
    scalar.back() = static_cast<uint8_t>(i + 1);
  }
  replayed_ = 0;
}

void Workload::ParseKeys() {
  for (Item& item : items_) item.key = *PrivateKey::Parse(subject_.curve.id, item.scalar);
}

void Workload::DerivePublicKeys() {
  if (subject_.operation != Operation::kSign || items_.size() < 2) return;
  items_[1].public_key = *subject_.engine.DerivePublicKey(*items_[1].key);
}

template <typename Op>
void Workload::RunEach(Op Item::* op, Team& team) {
  std::array<Op*, Engine::kFullBatch> ops{};
  for (size_t i = 0; i < items_.size(); ++i) ops.at(i) = &(items_[i].*op);
  subject_.engine.Run<Op>(subject_.curve.id, subject_.method.strategy, team,
                          std::span(ops).first(items_.size()));
}

void Workload::Run(Team& team) {
  constexpr std::array kHashes = {Hash::kSha256, Hash::kSha512, Hash::kSha1, Hash::kSha256};
  for (size_t i = 0; i < items_.size(); ++i) {
    Item& item = items_[i];
    const size_t kind = (first_kind_ + i) % kHashes.size();
    item.ecdh.key = item.sign.key = &*item.key;
    item.ecdh.peer = &*peer_;
    item.ecdh.cofactor = item.sign.low_s = kind % 2 == 1;
    item.sign.data = {AsBytes("a message"), false, kHashes[kind]};
    if (subject_.curve.form == CurveForm::kEdwards) {
      item.sign.data.hash = Hash::kSha512;
      item.sign.format = SignatureFormat::kRaw;
    }
    item.sign.deterministic = kind != 0;
    item.sign.check = kind != 1;
    item.sign.check_against = item.public_key ? &*item.public_key : nullptr;
  }
  if (subject_.operation == Operation::kGenerateKey) RunEach(&Item::generate, team);
  if (subject_.operation == Operation::kEcdh) RunEach(&Item::ecdh, team);
  if (subject_.operation == Operation::kSign) RunEach(&Item::sign, team);
}

void Workload::SignInParts(int step) {
  if (subject_.curve.form != CurveForm::kEdwards || subject_.operation != Operation::kSign ||
      subject_.method.strategy != Strategy::kSequential) {
    return;
  }
  // Longer than a block of the hash, so that each pass compresses the secret prefix.
  static constexpr std::array<uint8_t, 300> kMessage = {1};
  if (step == 0) signer_ = *Ed25519Signer::Start(subject_.engine, *items_[0].key);
  if (step == 1) signer_->FirstPass(kMessage);
  if (step == 2) signer_->SecondPass(kMessage);
  if (step == 3) signed_in_parts_ = static_cast<bool>(signer_->Finish());
}

void Workload::RunWhole() {
  ParseKeys();
  DerivePublicKeys();
  Team team(AbsentHelpers(subject_.threads - 1), {});
  Run(team);
  for (int step = 0; step < kPartSteps; ++step) SignInParts(step);
}

bool Workload::ok() const {
  return signed_in_parts_ && std::ranges::all_of(items_, [](const Item& item) {
           return item.generate.status.ok() && item.ecdh.status.ok() && item.sign.status.ok();
         });
}

Seams Workload::SamePublicValues() {
  declassified_.clear();
  const ScopedSeams recording({.on_public = [&](std::span<uint8_t> bytes) {
    declassified_.insert(declassified_.end(), bytes.begin(), bytes.end());
  }});
  RunWhole();
  return {.on_public = [this](std::span<uint8_t> bytes) {
    if (bytes.size() > declassified_.size() - replayed_) std::abort();
    std::copy_n(&declassified_[replayed_], bytes.size(), bytes.begin());
    replayed_ += bytes.size();
  }};
}

}  // namespace ecsm::test
