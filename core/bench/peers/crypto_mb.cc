// Intel's crypto_mb: bare kernels over eight operations. They draw no random numbers, so they are
// handed their private keys and nonces, already in their own number format.
#define BN_OPENSSL_DISABLE
#include <crypto_mb/cpu_features.h>
#include <crypto_mb/ec_nistp256.h>
#include <crypto_mb/ec_nistp384.h>
#include <crypto_mb/ec_nistp521.h>
#include <crypto_mb/ed25519.h>
#include <crypto_mb/x25519.h>

#include <algorithm>
#include <array>

#include "task.h"

namespace ecsm::peer {
namespace {

constexpr size_t kLanes = 8;

// One argument of a kernel for every case, as the array of pointers that the kernel takes.
class Column {
 public:
  Column(Cases cases, const std::function<Bytes(const PeerCase&)>& fill) : cells_(cases.size()) {
    for (size_t i = 0; i < cases.size(); ++i) {
      std::ranges::copy(fill(cases[i]), reinterpret_cast<uint8_t*>(cells_[i].data()));
    }
  }
  explicit Column(Cases cases) : cells_(cases.size()) {}

  template <typename T>
  std::array<T*, kLanes> From(size_t first) {
    std::array<T*, kLanes> lanes{};
    for (size_t i = 0; i < kLanes; ++i) lanes[i] = reinterpret_cast<T*>(cells_[first + i].data());
    return lanes;
  }

  Bytes Read(size_t index, size_t size) const {
    return Copy({reinterpret_cast<const uint8_t*>(cells_[index].data()), size});
  }

 private:
  std::vector<std::array<int64u, 9>> cells_;
};

Bytes Reversed(Bytes bytes) {
  std::ranges::reverse(bytes);
  return bytes;
}

// The half of `bytes` that comes first, or second, after `skip` bytes.
Bytes Half(PeerBytes bytes, size_t which, size_t skip = 0) {
  const size_t size = bytes.size / 2;
  return Copy({bytes.data + (size == 0 ? 0 : skip) + which * size, size});
}

// The columns of a task. Numbers for the NIST kernels are little-endian; the rest are as given.
struct Table {
  Column key, x, y, data, r, s;
  Column out, second_out;
  std::vector<mbx_status> status;  // Of each call.

  Bytes Verdict(size_t i) const { return {MBX_GET_STS(status[i / kLanes], i % kLanes) == 0}; }
};

template <typename Run, typename Result>
Task Over(Table table, Run run, Result result) {
  const auto shared = std::make_shared<Table>(std::move(table));
  return {[=](size_t i) { shared->status[i / kLanes] = run(*shared, i); },
          [=](size_t i) -> Bytes { return std::invoke(result, *shared, i); }};
}

template <auto kPublicKey, auto kEcdh, auto kSign, auto kVerify>
Task Nist(std::string_view operation, Cases cases) {
  const size_t width = cases[0].private_key.size;
  const auto point = operation == "ecdh" ? &PeerCase::other_public_key : &PeerCase::public_key;
  Table table = {
      .key = {cases, [](const PeerCase& c) { return Reversed(Copy(c.private_key)); }},
      .x = {cases, [&](const PeerCase& c) { return Reversed(Half(c.*point, 0, 1)); }},
      .y = {cases, [&](const PeerCase& c) { return Reversed(Half(c.*point, 1, 1)); }},
      .data = {cases,
               [&](const PeerCase& c) { return Join(Bytes(width - c.data.size), Copy(c.data)); }},
      .r = {cases, [](const PeerCase& c) { return Half(c.signature, 0); }},
      .s = {cases, [](const PeerCase& c) { return Half(c.signature, 1); }},
      .out = Column(cases),
      .second_out = Column(cases),
      .status = std::vector<mbx_status>(cases.size() / kLanes)};

  // With no array for z, points are affine.
  if (operation == "generate_key") {
    return Over(
        table,
        [](Table& t, size_t i) {
          return kPublicKey(t.out.From<int64u>(i).data(), t.second_out.From<int64u>(i).data(),
                            nullptr, t.key.From<int64u>(i).data(), nullptr);
        },
        [=](const Table& t, size_t i) {
          return Join(Join(Reversed(t.key.Read(i, width)), {4}),
                      Join(Reversed(t.out.Read(i, width)), Reversed(t.second_out.Read(i, width))));
        });
  }
  if (operation == "ecdh") {
    return Over(
        table,
        [](Table& t, size_t i) {
          return kEcdh(t.out.From<int8u>(i).data(), t.key.From<int64u>(i).data(),
                       t.x.From<int64u>(i).data(), t.y.From<int64u>(i).data(), nullptr, nullptr);
        },
        [=](const Table& t, size_t i) { return t.out.Read(i, width); });
  }
  if (operation == "sign") {
    // These keys are thrown away, so the next call's keys can stand in for nonces.
    return Over(
        table,
        [count = cases.size()](Table& t, size_t i) {
          return kSign(t.out.From<int8u>(i).data(), t.second_out.From<int8u>(i).data(),
                       t.data.From<int8u>(i).data(),
                       t.key.From<int64u>((i + kLanes) % count).data(),
                       t.key.From<int64u>(i).data(), nullptr);
        },
        [=](const Table& t, size_t i) {
          return Join(t.out.Read(i, width), t.second_out.Read(i, width));
        });
  }
  return Over(
      table,
      [](Table& t, size_t i) {
        return kVerify(t.r.From<int8u>(i).data(), t.s.From<int8u>(i).data(),
                       t.data.From<int8u>(i).data(), t.x.From<int64u>(i).data(),
                       t.y.From<int64u>(i).data(), nullptr, nullptr);
      },
      &Table::Verdict);
}

// `x` holds the whole public key.
Table Table25519(Cases cases, PeerBytes PeerCase::* point) {
  return {.key = {cases, [](const PeerCase& c) { return Copy(c.private_key); }},
          .x = {cases, [&](const PeerCase& c) { return Copy(c.*point); }},
          .y = Column(cases),
          .data = {cases, [](const PeerCase& c) { return Copy(c.data); }},
          .r = {cases, [](const PeerCase& c) { return Half(c.signature, 0); }},
          .s = {cases, [](const PeerCase& c) { return Half(c.signature, 1); }},
          .out = Column(cases),
          .second_out = Column(cases),
          .status = std::vector<mbx_status>(cases.size() / kLanes)};
}

Bytes KeyPair25519(const Table& t, size_t i) { return Join(t.key.Read(i, 32), t.out.Read(i, 32)); }

Task Ed25519(std::string_view operation, Cases cases) {
  using String = int8u[32];
  const Table table = Table25519(cases, &PeerCase::public_key);
  std::array<int32u, kLanes> sizes{};
  sizes.fill(static_cast<int32u>(cases[0].data.size));
  if (operation == "generate_key") {
    return Over(
        table,
        [](Table& t, size_t i) {
          return mbx_ed25519_public_key_mb8(t.out.From<String>(i).data(),
                                            t.key.From<const String>(i).data());
        },
        KeyPair25519);
  }
  if (operation == "sign") {
    return Over(
        table,
        [=](Table& t, size_t i) {
          return mbx_ed25519_sign_mb8(
              t.out.From<String>(i).data(), t.second_out.From<String>(i).data(),
              t.data.From<int8u>(i).data(), sizes.data(), t.key.From<const String>(i).data(),
              t.x.From<const String>(i).data());
        },
        [](const Table& t, size_t i) { return Join(t.out.Read(i, 32), t.second_out.Read(i, 32)); });
  }
  return Over(
      table,
      [=](Table& t, size_t i) {
        return mbx_ed25519_verify_mb8(
            t.r.From<const String>(i).data(), t.s.From<const String>(i).data(),
            t.data.From<int8u>(i).data(), sizes.data(), t.x.From<const String>(i).data());
      },
      &Table::Verdict);
}

Task X25519(std::string_view operation, Cases cases) {
  const Table table = Table25519(cases, &PeerCase::other_public_key);
  if (operation == "generate_key") {
    return Over(
        table,
        [](Table& t, size_t i) {
          return mbx_x25519_public_key_mb8(t.out.From<int8u>(i).data(),
                                           t.key.From<int8u>(i).data());
        },
        KeyPair25519);
  }
  return Over(
      table,
      [](Table& t, size_t i) {
        return mbx_x25519_mb8(t.out.From<int8u>(i).data(), t.key.From<int8u>(i).data(),
                              t.x.From<int8u>(i).data());
      },
      [](const Table& t, size_t i) { return t.out.Read(i, 32); });
}

std::optional<Task> PrepareTask(std::string_view curve, std::string_view operation, Cases cases) {
  if ((mbx_get_cpu_features() & MBX_AVX512_GENERAL_ISA) != MBX_AVX512_GENERAL_ISA) {
    return std::nullopt;
  }
  if (curve == "P-256") {
    return Nist<mbx_nistp256_ecpublic_key_mb8, mbx_nistp256_ecdh_mb8, mbx_nistp256_ecdsa_sign_mb8,
                mbx_nistp256_ecdsa_verify_mb8>(operation, cases);
  }
  if (curve == "P-384") {
    return Nist<mbx_nistp384_ecpublic_key_mb8, mbx_nistp384_ecdh_mb8, mbx_nistp384_ecdsa_sign_mb8,
                mbx_nistp384_ecdsa_verify_mb8>(operation, cases);
  }
  if (curve == "P-521") {
    return Nist<mbx_nistp521_ecpublic_key_mb8, mbx_nistp521_ecdh_mb8, mbx_nistp521_ecdsa_sign_mb8,
                mbx_nistp521_ecdsa_verify_mb8>(operation, cases);
  }
  if (curve == "Ed25519") return Ed25519(operation, cases);
  if (curve == "X25519") return X25519(operation, cases);
  return std::nullopt;
}

const char* Version() { return IPP_VERSION; }

}  // namespace
}  // namespace ecsm::peer

const PeerPlugin ecsm_peer = ecsm::peer::Plugin<ecsm::peer::PrepareTask>(
    "crypto_mb", ecsm::peer::Version, ecsm::peer::kLanes);
