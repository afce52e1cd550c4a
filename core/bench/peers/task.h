// Lets a plug-in be written as two closures for each operation.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "plugin.h"

namespace ecsm::peer {

using Bytes = std::vector<uint8_t>;
using Cases = std::span<const PeerCase>;

// See PeerPlugin::run and PeerPlugin::result.
struct Task {
  std::function<void(size_t first)> run;
  std::function<Bytes(size_t index)> result;
};

// Exceptions cannot cross the C interface, and a benchmark has nothing to save.
inline void Require(bool succeeded) {
  if (succeeded) return;
  std::fputs("ecsm-bench: a peer's call failed\n", stderr);
  std::abort();
}

inline Bytes Copy(PeerBytes bytes) { return {bytes.data, bytes.data + bytes.size}; }

inline Bytes Join(Bytes first, const Bytes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A task over one State for each case, which `run` and `result` are handed.
template <typename Make, typename Run, typename Result>
Task ForEachCase(Cases cases, const Make& make, const Run& run, const Result& result) {
  using State = std::invoke_result_t<Make, const PeerCase&>;
  const auto states = std::make_shared<std::vector<State>>();
  for (const PeerCase& one : cases) states->push_back(make(one));
  return {[=](size_t i) { run(cases[i], (*states)[i]); },
          [=](size_t i) -> Bytes { return result((*states)[i]); }};
}

// The same, for a library that takes its keys as bytes and writes `size` bytes.
template <typename Run>
Task WritingBytes(Cases cases, size_t size, const Run& run) {
  return ForEachCase(
      cases, [=](const PeerCase&) { return Bytes(size); },
      [=](const PeerCase& one, Bytes& out) { run(one, out.data()); }, std::identity());
}

// Ed25519 signing, for a library whose private key is the seed followed by the public key.
template <typename Sign>
Task SigningWithSeedAndPoint(Cases cases, Sign sign) {
  struct Signer {
    Bytes key, signature;
  };
  return ForEachCase(
      cases,
      [](const PeerCase& one) {
        return Signer{Join(Copy(one.private_key), Copy(one.public_key)), Bytes(64)};
      },
      [=](const PeerCase& one, Signer& s) { sign(one.data, s.key.data(), s.signature.data()); },
      [](const Signer& s) { return s.signature; });
}

using Prepare = std::optional<Task> (*)(std::string_view curve, std::string_view operation, Cases);

template <Prepare kPrepare>
constexpr PeerPlugin Plugin(const char* name, const char* (*version)(), size_t batch = 1) {
  struct Held {
    Task task;
    Bytes result;
  };
  return {
      .name = name,
      .version = version,
      .batch = batch,
      .prepare = [](const PeerJob* job) -> void* {
        std::optional<Task> task = kPrepare(job->curve, job->operation, {job->cases, job->count});
        return task ? new Held{std::move(*task), {}} : nullptr;
      },
      .run = [](void* held, size_t first) { static_cast<Held*>(held)->task.run(first); },
      .result = [](void* held, size_t index) -> PeerBytes {
        auto& [task, result] = *static_cast<Held*>(held);
        result = task.result(index);
        return {result.data(), result.size()};
      },
      .release = [](void* held) { delete static_cast<Held*>(held); },
  };
}

}  // namespace ecsm::peer
