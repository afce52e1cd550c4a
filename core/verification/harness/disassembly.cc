#include "harness/disassembly.h"

#include <link.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace ecsm::test {
namespace {

bool Has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// The general registers that `text` names, at 64 or 32 bits.
uint32_t RegistersIn(std::string_view text) {
  // In the order of REG_R8 to REG_RSP.
  constexpr std::array<std::string_view, 16> kNames = {
      "8", "9", "10", "11", "12", "13", "14", "15", "di", "si", "bp", "bx", "dx", "ax", "cx", "sp"};
  uint32_t registers = 0;
  for (size_t at = text.find('%'); at != text.npos; at = text.find('%', at + 1)) {
    if (text[at + 1] != 'r' && text[at + 1] != 'e') continue;
    for (size_t i = 0; i < kNames.size(); ++i) {
      if (text.substr(at + 2).starts_with(kNames[i])) registers |= 1U << i;
    }
  }
  return registers;
}

// `text` is in AT&T syntax, where a memory operand is offset(base,index,scale).
Instruction Parse(std::string_view text) {
  Instruction instruction;
  const std::string_view code = text.substr(0, text.find_first_of("<#"));
  instruction.is_call = Has(code, "call");
  if (Has(text, "<memcpy") || Has(text, "<memmove")) {
    instruction.registers = RegistersIn("%rdi %rsi %rdx");
  } else if (Has(text, "<memset")) {
    instruction.registers = RegistersIn("%rdi %rdx");
  } else if (code.starts_with("div ") || code.starts_with("idiv ")) {
    instruction.registers = RegistersIn("%rax %rdx") | RegistersIn(code);
  } else if (Has(code, "(") && !code.starts_with("lea") && !Has(code, "nop")) {
    const size_t open = code.find('(');
    const std::string_view address = code.substr(open, code.rfind(')') - open);
    instruction.registers = RegistersIn(address);
    instruction.vector_addressed = Has(address, "mm") || Has(code, "maskmov");
    if (const size_t mask = code.find("{%k"); mask != code.npos) {
      instruction.mask = code[mask + 3] - '0';
      instruction.eight_lanes =
          Has(code, "vpbroadcastq") || Has(code, "vmovdqu64") || Has(code, "vmovdqa64");
    }
  }
  return instruction;
}

}  // namespace

const Disassembly& Disassembly::OfThisProgram() {
  static const Disassembly kDisassembly;
  return kDisassembly;
}

Disassembly::Disassembly() : base_(_r_debug.r_map->l_addr) {
  const std::string command = "objdump --disassemble --demangle --no-show-raw-insn /proc/" +
                              std::to_string(getpid()) + "/exe";
  FILE* const listing = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  char* line = nullptr;
  for (size_t capacity = 0; listing != nullptr && getline(&line, &capacity, listing) > 0;) {
    char* end = nullptr;
    const uintptr_t offset = std::strtoul(line, &end, 16);
    const std::string_view rest = end;
    if (rest.starts_with(" <")) functions_[offset].name = rest.substr(2, rest.size() - 5);
    if (!rest.starts_with(":\t")) continue;
    instructions_.resize(std::max(instructions_.size(), offset + 1));
    instructions_[offset] = Parse(rest.substr(2));

    Function& function = functions_.rbegin()->second;
    const std::string_view code = rest.substr(0, rest.find(" <"));
    function.has_leaky_instruction |=
        instructions_[offset].vector_addressed || Has(code, "\tpext ") || Has(code, "\tpdep ");
    if (code != rest) {  // It ends with an address.
      function.references.push_back(base_ + std::strtoul(&code[code.rfind(' ')], nullptr, 16));
    }
  }
  std::free(line);
  if (listing == nullptr || pclose(listing) != 0) throw std::runtime_error("objdump failed");
}

const Instruction* Disassembly::At(uintptr_t address) const {
  return address - base_ < instructions_.size() ? &instructions_[address - base_] : nullptr;
}

const Function* Disassembly::FunctionAt(uintptr_t address) const {
  const auto next = functions_.upper_bound(address - base_);
  return At(address) == nullptr || next == functions_.begin() ? nullptr : &std::prev(next)->second;
}

std::string Disassembly::Describe(uintptr_t address) const {
  std::ostringstream text;
  text << std::hex << address - base_ << " in " << FunctionAt(address)->name;
  return text.str();
}

}  // namespace ecsm::test
