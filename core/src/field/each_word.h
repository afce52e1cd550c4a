// Macros that spell out an asm statement for each word of a number.
#pragma once

// clang-format off
// ECSM_EACHn(M) is M(word, previous word) for each of n words.
#define ECSM_EACH1(M) M(0, 0)
#define ECSM_EACH2(M) ECSM_EACH1(M) M(1, 0)
#define ECSM_EACH3(M) ECSM_EACH2(M) M(2, 1)
#define ECSM_EACH4(M) ECSM_EACH3(M) M(3, 2)
#define ECSM_EACH5(M) ECSM_EACH4(M) M(4, 3)
#define ECSM_EACH6(M) ECSM_EACH5(M) M(5, 4)
#define ECSM_EACH7(M) ECSM_EACH6(M) M(6, 5)
#define ECSM_EACH8(M) ECSM_EACH7(M) M(7, 6)
#define ECSM_EACH9(M) ECSM_EACH8(M) M(8, 7)

// Expands the statement CHAIN(EACH, SIZE) for the width n. On x86-64 a LONG chain leaves no
// registers for its inputs, which then come from memory.
#define ECSM_UP_TO_4(n, CHAIN)                           \
  if constexpr ((n) == 1) { CHAIN(ECSM_EACH1, SHORT); }  \
  if constexpr ((n) == 2) { CHAIN(ECSM_EACH2, SHORT); }  \
  if constexpr ((n) == 3) { CHAIN(ECSM_EACH3, SHORT); }  \
  if constexpr ((n) == 4) { CHAIN(ECSM_EACH4, SHORT); }
#define ECSM_UP_TO_6(n, CHAIN)                           \
  ECSM_UP_TO_4(n, CHAIN)                                 \
  if constexpr ((n) == 5) { CHAIN(ECSM_EACH5, SHORT); }  \
  if constexpr ((n) == 6) { CHAIN(ECSM_EACH6, SHORT); }
#define ECSM_UP_TO_9(n, CHAIN)                           \
  static_assert((n) >= 1 && (n) <= 9);                   \
  ECSM_UP_TO_6(n, CHAIN)                                 \
  if constexpr ((n) == 7) { CHAIN(ECSM_EACH7, LONG); }   \
  if constexpr ((n) == 8) { CHAIN(ECSM_EACH8, LONG); }   \
  if constexpr ((n) == 9) { CHAIN(ECSM_EACH9, LONG); }

// The first instruction of a chain takes no carry in.
#define ECSM_LINK(i, first, later, operands) \
  ".if " #i "\n" later " " operands "\n.else\n" first " " operands "\n.endif\n"

#define ECSM_T_INOUT(i, _) [t##i] "+&r"(t[i]),
// clang-format on
