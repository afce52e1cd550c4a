#include "ct/secret.h"

#include <alloca.h>

#include <cstring>

namespace ecsm {

__attribute__((weak)) void MarkSecret(const void* /*data*/, size_t /*size*/) {}
__attribute__((weak)) void MarkPublic(const void* /*data*/, size_t /*size*/) {}

void Wipe(void* data, size_t size) {
  std::memset(data, 0, size);
  asm volatile("" : : "r"(data) : "memory");
}

ECSM_NOINLINE void WipeStack(size_t size) { Wipe(alloca(size), size); }

}  // namespace ecsm
