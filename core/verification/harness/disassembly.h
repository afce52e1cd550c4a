// What each x86-64 instruction of this program reveals to an observer of time and caches.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ecsm::test {

struct Instruction {
  // Bit i: register i of a signal's context is part of an address, a length or a division.
  uint32_t registers : 16 = 0;
  // The AVX-512 mask that decides which bytes of memory are touched, or 0.
  uint32_t mask : 3 = 0;
  // Only the mask's low eight bits count. Clang leaves whatever was there in the rest.
  uint32_t eight_lanes : 1 = 0;
  uint32_t is_call : 1 = 0;
  // A vector decides the addresses, as in a gather. No kernel may do that.
  uint32_t vector_addressed : 1 = 0;
};

struct Function {
  std::string name;
  std::vector<uintptr_t> references;   // What it calls, jumps to or takes the address of.
  bool has_leaky_instruction = false;  // One that a vector addresses, or PEXT or PDEP.
};

class Disassembly {
 public:
  // Runs objdump, once.
  static const Disassembly& OfThisProgram();

  // Null outside the program, as in a shared library.
  const Instruction* At(uintptr_t address) const;
  const Function* FunctionAt(uintptr_t address) const;
  // The function, and the address as objdump prints it.
  std::string Describe(uintptr_t address) const;

 private:
  Disassembly();

  uintptr_t base_;
  std::vector<Instruction> instructions_;  // By their offsets from base_.
  std::map<uintptr_t, Function> functions_;
};

}  // namespace ecsm::test
