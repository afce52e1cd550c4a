// ecsm-trace BACKEND LIBRARY [CURVE OPERATION]...: does each operation a few times on one thread,
// for cycles.py to watch under qemu. LIBRARY is `ecsm` or a plug-in's file.
#include <algorithm>
#include <iostream>
#include <map>
#include <stdexcept>

#include "ours.h"
#include "peer.h"

// The trace shows these names: before each call of an operation, and after its last.
extern "C" __attribute__((noinline)) void EcsmTraceNext() { asm volatile(""); }
extern "C" __attribute__((noinline)) void EcsmTraceEnd() { asm volatile("nop"); }

namespace ecsm::bench {
namespace {

constexpr int kCalls = 4;

auto Named(const auto& all, std::string_view name, const auto& name_of) {
  const auto found = std::ranges::find(all, name, name_of);
  if (found == all.end()) throw std::invalid_argument(std::string(name) + " is unknown here");
  return *found;
}

void Watch(const Contender& contender) {
  contender.call();  // Builds the tables.
  for (int i = 0; i < kCalls; ++i) {
    EcsmTraceNext();
    contender.call();
  }
  EcsmTraceEnd();
}

void Run(std::span<char*> words) {
  if (words.size() < 2) throw std::invalid_argument("needs a back end and a library");
  const auto name_of = [](auto value) { return Name(value); };
  const Engine engine = *Engine::Create(Named(AvailableBackends(), words[0], name_of));
  const PeerPlugin* const peer = words[1] == kOurs ? nullptr : &LoadPlugin(words[1]);
  std::map<Curve, std::shared_ptr<const Material>> materials;
  for (size_t i = 2; i + 1 < words.size(); i += 2) {
    const Curve curve = Named(AllCurves(), words[i], &CurveInfo::name).id;
    const Operation operation = Named(kAllOperations, words[i + 1], name_of);
    auto& material = materials[curve];
    if (!material) material = std::make_shared<const Material>(engine, curve, 2 * kCalls);
    const std::optional<Contender> contender =
        peer == nullptr ? OurContenders(engine, operation, material, 1).at(0)
                        : PeerContender(*peer, operation, material);
    if (!contender) throw std::invalid_argument("the plug-in lacks an operation");
    Watch(*contender);
  }
}

}  // namespace
}  // namespace ecsm::bench

int main(int argc, char** argv) try {
  ecsm::bench::Run(std::span(argv, argc).subspan(1));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ecsm-trace: " << error.what() << '\n';
  return 2;
}
