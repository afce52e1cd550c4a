#include "harness/seams.h"

#include <utility>

#include "ct/secret.h"

namespace ecsm {
namespace {

test::Seams current;

std::span<uint8_t> Writable(const void* data, size_t size) {
  return {static_cast<uint8_t*>(const_cast<void*>(data)), size};
}

}  // namespace

void MarkSecret(const void* data, size_t size) {
  if (current.on_secret) current.on_secret(Writable(data, size));
}

void MarkPublic(const void* data, size_t size) {
  if (current.on_public) current.on_public(Writable(data, size));
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" int __real_RAND_priv_bytes(uint8_t* bytes, int size);
extern "C" int __wrap_RAND_priv_bytes(uint8_t* bytes, int size) {
  if (!current.random) return __real_RAND_priv_bytes(bytes, size);
  return static_cast<int>(current.random(Writable(bytes, size)));
}
// NOLINTEND(bugprone-reserved-identifier)

namespace test {

ScopedSeams::ScopedSeams(Seams seams) : outer_(std::exchange(current, std::move(seams))) {}
ScopedSeams::~ScopedSeams() { current = std::move(outer_); }
const Seams& ScopedSeams::Current() { return current; }

}  // namespace test
}  // namespace ecsm
