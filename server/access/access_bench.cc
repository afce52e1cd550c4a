// Times what access costs a call: alone, and on two threads at once that share one identity.
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "access/admission.h"
#include "access/authenticator.h"

namespace ecsm::server {
namespace {

constexpr int kRounds = 5;
constexpr int kCalls = 200'000;

// The nanoseconds from one call to the next on each thread, in the best round.
void Report(const std::string& what, int threads, const auto& call) {
  double best = 1e9;
  for (int round = 0; round < kRounds; ++round) {
    const Clock::time_point start = Clock::now();
    std::vector<std::jthread> running(threads);
    for (std::jthread& thread : running) {
      thread = std::jthread([&call] {
        for (int i = 0; i < kCalls; ++i) {
          if (!call()) std::abort();
        }
      });
    }
    running.clear();
    best = std::min(best, static_cast<double>(Nanos(Clock::now() - start).count()) / kCalls);
  }
  std::printf("%-40s %d thread(s) %6.0f ns\n", what.c_str(), threads, best);
}

void Run() {
  for (const int patterns : {3, 300'000}) {
    Grants grants;
    for (int i = 0; i < patterns; ++i) {
      grants.Add({absl::StrCat("t", 1'000'000 + i, "/"), true}, ActionsOnStoredKeys());
    }
    const std::string name = absl::StrCat("t", 1'000'000 + patterns - 1, "/receipts");
    Report(absl::StrCat("permission among ", patterns, " patterns"), 1,
           [&] { return grants.Permit(Action::kSign, name); });
  }

  AuditLog audit("");
  Reloading<AccessPolicy> policy({"/dev/null"}, [](auto /*contents*/) {
    return AccessPolicy::Parse("identities: {app: {tokens: " + HashToken("token") + "}}");
  });
  if (!policy.Reload().value().ok()) std::abort();
  const Authenticator authenticator(audit, {.policy = &policy});
  Admission admission({65536, 64 << 20, 1024});
  const Credential credential = {.peer = "ipv4:127.0.0.1:50000", .token = "token"};
  Account& account = authenticator.Authenticate(credential)->account();
  const auto admit = [&] { return admission.Admit(account, {1, 25'000}, Priority::kInteractive); };
  const absl::StatusOr<Room> other_calls = admit();
  for (const int threads : {1, 2}) {
    Report("authenticate a token", threads,
           [&] { return authenticator.Authenticate(credential).ok(); });
    Report("admit and release", threads, [&] {
      absl::StatusOr<Room> room = admit();
      if (room.ok()) room->ReleaseOperations();
      return room.ok();
    });
  }
}

}  // namespace
}  // namespace ecsm::server

int main() { ecsm::server::Run(); }
