// The places where a check can reach into the objects that ship. Each is empty unless a check sets
// it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "kernels/kernel.h"

namespace ecsm::test {

using KernelSeam = std::function<void(const Kernel&, std::span<Product>, Team&)>;

struct Seams {
  // In place of MarkSecret and MarkPublic.
  std::function<void(std::span<uint8_t>)> on_secret{}, on_public{};
  // In place of OpenSSL's private generator. False if it fails.
  std::function<bool(std::span<uint8_t>)> random{};
  // In place of each kernel of a Subject's unit.
  KernelSeam kernel{};
};

// Sets the seams until it goes out of scope.
class ScopedSeams {
 public:
  explicit ScopedSeams(Seams seams);
  ScopedSeams(const ScopedSeams&) = delete;
  ScopedSeams& operator=(const ScopedSeams&) = delete;
  ~ScopedSeams();

  static const Seams& Current();

 private:
  Seams outer_;
};

}  // namespace ecsm::test
