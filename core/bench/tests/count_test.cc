// The assembler macros behind the floors, which only `make bench` would otherwise build.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <immintrin.h>

#include <array>
#include <cstdint>

#include "ecsm/backend.h"
#include "floor/count_instructions.h"

extern "C" {
uint64_t ecsm_saved_rax;
std::array<uint64_t, 3> ecsm_instruction_counts;
}

namespace ecsm::bench {
namespace {

// Squares 3 twice as an integer, then once without carries.
__attribute__((target("avx2,pclmul"))) int64_t Multiply() {
  __m128i x = _mm_cvtsi64_si128(3);
  asm volatile("vpmuldq %0, %0, %0\nvpmuludq %0, %0, %0\nvpclmulqdq $0, %0, %0, %0"
               : "+x"(x)
               :
               : "memory");
  return _mm_cvtsi128_si64(x);
}

TEST(CountInstructions, CountsEachMultiplicationAndKeepsItsResult) {
  if (!Includes(AvailableBackends().back(), Backend::kAvx2)) GTEST_SKIP() << "needs AVX2";
  ecsm_instruction_counts = {};
  EXPECT_EQ(Multiply(), 0b1'0001'0000'0001);  // 81 is 0b101'0001.
  EXPECT_THAT(ecsm_instruction_counts, testing::ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace ecsm::bench
