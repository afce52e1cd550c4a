// Kernels with a fault on purpose, to show that a check can fail. Each goes in Seams::kernel.
#pragma once

#include "kernels/kernel.h"

namespace ecsm::test {

// Both let the lowest byte of each scalar decide.
void WithSecretBranch(const Kernel& kernel, std::span<Product> products, Team& team);
void WithSecretIndex(const Kernel& kernel, std::span<Product> products, Team& team);
// Leaves one word of a scalar on the stack, deeper than anything wipes.
void WithStackResidue(const Kernel& kernel, std::span<Product> products, Team& team);
// Multiplies by a secret scalar with one wrong digit, which still gives a point of the curve.
void WithWrongDigit(const Kernel& kernel, std::span<Product> products, Team& team);

}  // namespace ecsm::test
