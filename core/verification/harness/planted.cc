#include "harness/planted.h"

namespace ecsm::test {
namespace {

volatile uint8_t table[256];

__attribute__((noinline)) void Bury(uint64_t word) {
  uint64_t deep[24 * 1024];
  deep[0] = word;
  // Unless its address escapes, Clang shrinks the array to the one word in use, even if volatile.
  asm volatile("" : : "r"(deep) : "memory");
}

}  // namespace

void WithSecretBranch(const Kernel& kernel, std::span<Product> products, Team& team) {
  for (const Product& product : products) {
    for (int bit = 0; bit < 8; ++bit) {
      if ((product.k[0] >> bit & 1) != 0) table[0] = 1;
    }
  }
  kernel.multiply(products, team);
}

void WithSecretIndex(const Kernel& kernel, std::span<Product> products, Team& team) {
  for (const Product& product : products) table[0] = table[product.k[0] % 256];
  kernel.multiply(products, team);
}

void WithStackResidue(const Kernel& kernel, std::span<Product> products, Team& team) {
  Bury(products[0].k[0]);
  kernel.multiply(products, team);
}

void WithWrongDigit(const Kernel& kernel, std::span<Product> products, Team& team) {
  if (kernel.kind != ProductKind::kVerify) {
    for (Product& product : products) product.k[1] ^= 0x20;
  }
  kernel.multiply(products, team);
}

}  // namespace ecsm::test
