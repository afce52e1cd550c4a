// Included ahead of a second compilation of the lanes kernels. The compiler's output is the same as
// for the kernels that ship; the assembler then puts a counter before each vector multiplication.
#pragma once

// The increment goes through a saved register and `lea`, which leaves the flags alone. Each macro
// removes itself to reach the real instruction, and is then defined again.
asm(R"(
.macro ecsm_count name, slot
.macro \name operands:vararg
  mov %rax, ecsm_saved_rax(%rip)
  mov ecsm_instruction_counts + 8 * \slot(%rip), %rax
  lea 1(%rax), %rax
  mov %rax, ecsm_instruction_counts + 8 * \slot(%rip)
  mov ecsm_saved_rax(%rip), %rax
  .purgem \name
  \name \operands
  ecsm_count \name, \slot
.endm
.endm
ecsm_count vpmadd52luq, 0
ecsm_count vpmadd52huq, 0
ecsm_count vpclmulqdq, 1
ecsm_count vpmuldq, 2
ecsm_count vpmuludq, 2
)");
