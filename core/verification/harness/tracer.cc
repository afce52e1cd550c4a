#include "harness/tracer.h"

#include <cpuid.h>
#include <ucontext.h>

#include <csignal>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "harness/disassembly.h"

// A function that is stepped over returns here, which hands control back to the tracer.
extern "C" void EcsmResumeTrace();
asm(".text\n EcsmResumeTrace: int3");

namespace ecsm::test {
namespace {

constexpr greg_t kTrapFlag = 0x100;

struct Tracing {
  const Disassembly& code = Disassembly::OfThisProgram();
  std::vector<Step> steps;
  std::unordered_map<uintptr_t, int> calls;
  bool step_over = false;
  greg_t resume_at = 0;
  bool finished = false;
};

Tracing* tracing;

uint64_t MaskRegister(const mcontext_t& context, int index) {
  constexpr int kMaskComponent = 5;
  constexpr size_t kSavedComponents = 512;  // Offsets are those of the XSAVE area.
  unsigned offset = 0;
  unsigned unused = 0;
  __cpuid_count(0xd, kMaskComponent, unused, offset, unused, unused);
  const auto word = [&](size_t at) {
    uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(context.fpregs) + at, sizeof value);
    return value;
  };
  return (word(kSavedComponents) >> kMaskComponent & 1) != 0 ? word(offset + 8 * index) : 0;
}

Step Observe(const Instruction& instruction, const mcontext_t& context) {
  uint64_t revealed = context.gregs[REG_RSP];
  const auto reveal = [&](uint64_t value) { revealed = revealed * 0x9e3779b97f4a7c15 + value; };
  for (int i = 0; i < 16; ++i) {
    if ((instruction.registers >> i & 1) != 0) reveal(context.gregs[i]);
  }
  if (instruction.mask != 0) {
    const uint64_t mask = MaskRegister(context, instruction.mask);
    reveal(instruction.eight_lanes ? mask & 0xff : mask);
  }
  if (instruction.vector_addressed) reveal(__builtin_ia32_rdtsc());  // Never alike.
  return {static_cast<uintptr_t>(context.gregs[REG_RIP]), revealed};
}

// It may allocate, since the traced thread is never stopped inside the C library.
void OnTrap(int /*signal*/, siginfo_t* /*info*/, void* user_context) {
  mcontext_t& context = static_cast<ucontext_t*>(user_context)->uc_mcontext;
  greg_t* const registers = context.gregs;
  if (tracing->resume_at != 0) registers[REG_RIP] = std::exchange(tracing->resume_at, 0);
  registers[REG_EFL] &= ~kTrapFlag;
  if (tracing->finished) return;

  const Instruction* const next = tracing->code.At(registers[REG_RIP]);
  if (std::exchange(tracing->step_over, false) || next == nullptr) {  // At a function's entry.
    auto* const top = reinterpret_cast<greg_t*>(registers[REG_RSP]);  // NOLINT(*-no-int-to-ptr)
    tracing->resume_at = std::exchange(*top, reinterpret_cast<greg_t>(&EcsmResumeTrace));
    return;
  }
  tracing->steps.push_back(Observe(*next, context));
  tracing->step_over = next->is_call && ++tracing->calls[registers[REG_RIP]] > kCallsFollowed;
  registers[REG_EFL] |= kTrapFlag;
}

}  // namespace

std::vector<Step> Trace(const std::function<void()>& work) {
  Tracing state;
  tracing = &state;
  struct sigaction action{};
  action.sa_sigaction = OnTrap;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);
  asm volatile("int3" : : : "memory");
  work();
  state.finished = true;
  asm volatile("nop" : : : "memory");
  tracing = nullptr;
  return std::move(state.steps);
}

}  // namespace ecsm::test
