// A model of how many cores the request path could keep busy. It is no measurement of such a host.
//
// Each piece of shared state serves one core at a time, so the ceiling is an operation's CPU time
// over the time for which it occupies the busiest piece. Two threads sign with one stored P-256 key
// as one identity, through Service. Locks are counted and timed as they run. Writes to shared
// atomics are counted from the code, in SharedAtomics, and each is priced as a cache-line transfer.
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <future>
#include <thread>

#include "absl/debugging/symbolize.h"
#include "absl/strings/numbers.h"
#include "scheduler/bench/lock_times.h"
#include "scheduler/cpu_budget.h"
#include "service/batch.h"
#include "service/service.h"

namespace ecsm::server {
namespace {

constexpr int kThreads = 2;
constexpr int kCallsToARound = 32;
constexpr Nanos kTimeToAScenario = std::chrono::seconds(1);
// Assumed for a host whose cores are on several dies.
constexpr double kFarTransfer = 100;
constexpr std::string_view kToken = "token";
constexpr std::string_view kKeyName = "bench";

struct Scenario {
  const char* name;
  int together = 1;  // Calls handed over at once.
  bool to_workers = false;
  int batch_size = 0;  // Zero for unary calls.
};

// The CPU time of one operation on this host, with gRPC's part.
struct CpuMicros {
  double unary = 0;
  double in_batch = 0;
};

constexpr std::array kScenarios = {
    Scenario{"Unary, one at a time"},
    Scenario{"Unary, 16 together", 16},
    Scenario{"Unary, 16 together, on workers", 16, true},
    Scenario{"Unary, one at a time, on workers", 1, true},
    Scenario{"Batches of 256", 1, true, 256},
};

// The writes that an operation makes to each cache line that others write without a lock.
std::vector<std::pair<std::string, double>> SharedAtomics(const Scenario& scenario) {
  const double calls = 1.0 / std::max(scenario.batch_size, 1);
  const double look_ups =
      1.0 / (scenario.batch_size > 0 ? int{Batch::kPieceOperations} : scenario.together);
  const double slices =
      1.0 / (scenario.batch_size > 0 ? int{Engine::kFullBatch} : scenario.together);
  return {{"each pool of Admission", 2 * calls},
          {"the identity's part of a pool", 2 * calls},
          {"the identity's count of work", calls},
          {"the key's reference count", 2 * look_ups},
          {"the identity's worker time", slices},
          {"the count of running turns", scenario.to_workers ? 2 * slices : 0}};
}

class Signing final : public Pending {
 public:
  Signing(Call& call, std::function<void()> done) : Pending(call), done_(std::move(done)) {
    request = SignRequest{KeyRef{kKeyName}, {SignatureInput::Form::kMessage, "a message"}};
  }

 private:
  void Finished(const Outcome& outcome) override {
    if (!std::holds_alternative<Answer>(outcome)) std::abort();
    std::exchange(done_, {})();
  }

  std::function<void()> done_;
};

// A unary call, or a batch if it is started as one.
class BenchCall final : public Batch {
 public:
  BenchCall(const Service& service, int operations)
      : call{service.Authenticate({.token = kToken}).value(), cancellation_, Clock::now()} {
    if (!service.Admit(call, {.operations = operations, .bytes = 25'000}).ok()) std::abort();
  }

  std::future<void> Answered() { return answered_.get_future(); }

 private:
  struct Signings final : Piece {
    Signings(Call& call, size_t count) {
      while (count-- > 0) {
        operations_.push_back(&signings.emplace_back(call, [this] { OneFinished(); }));
      }
    }
    void Close() override {}

    std::deque<Signing> signings;
  };

  std::unique_ptr<Piece> Open(size_t /*first*/, size_t count) override {
    return std::make_unique<Signings>(call, count);
  }
  void Finished() override { std::promise<void>(std::move(answered_)).set_value(); }

  Cancellation cancellation_;
  std::promise<void> answered_;

 public:
  Call call;
  Signing only{call, [this] { Finished(); }};
};

// Returns how many operations it made.
int RunRound(const Service& service, const Scenario& scenario) {
  const int operations = std::max(scenario.batch_size, 1);
  std::deque<BenchCall> calls;
  std::vector<std::future<void>> answers;
  std::vector<Pending*> gathered;
  while (std::ssize(calls) < kCallsToARound) {
    BenchCall& call = calls.emplace_back(service, operations);
    answers.push_back(call.Answered());
    if (scenario.batch_size > 0) {
      call.Start(service, call.call, operations);
      continue;
    }
    gathered.push_back(&call.only);
    if (std::ssize(gathered) < scenario.together) continue;
    scenario.to_workers ? service.Queue(gathered) : service.Run(gathered);
    gathered.clear();
  }
  for (const std::future<void>& answer : answers) answer.wait();
  return kCallsToARound * operations;
}

void Report(const Service& service, const Scenario& scenario, CpuMicros cpu, double transfer) {
  const double cpu_nanos = 1000 * (scenario.batch_size > 0 ? cpu.in_batch : cpu.unary);
  RunRound(service, scenario);
  TakeLockTimes();
  std::atomic<int64_t> operations = 0;
  const Clock::time_point end = Clock::now() + kTimeToAScenario;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      while (Clock::now() < end) operations += RunRound(service, scenario);
    });
  }
  threads.clear();

  std::printf("\n%s, at %.0f ns of CPU each\n", scenario.name, cpu_nanos);
  double busiest = 0;
  double busiest_far = 0;
  // A use takes `fixed` nanoseconds and `transfers` moves of a cache line.
  const auto row = [&](const std::string& what, double uses, double fixed, double transfers) {
    if (uses < 0.001) return;
    const double here = uses * (fixed + transfers * transfer);
    const double far = uses * (fixed + transfers * kFarTransfer);
    std::printf("  %-32s %6.3f %6.0f %6.0f\n", what.c_str(), uses, here, far);
    busiest = std::max(busiest, here);
    busiest_far = std::max(busiest_far, far);
  };
  for (const LockTime& lock : TakeLockTimes()) {
    row("the lock of " + lock.name,
        static_cast<double>(lock.acquisitions) / static_cast<double>(operations), lock.warm_nanos,
        1 + (lock.cold_nanos - lock.warm_nanos) / transfer);
  }
  for (const auto& [what, writes] : SharedAtomics(scenario)) row(what, writes, 0, 1);
  std::printf("  %-39s %6.0f %6.0f\n", "modelled ceiling, in busy cores", cpu_nanos / busiest,
              cpu_nanos / busiest_far);
}

void Run(const std::filesystem::path& folder, CpuMicros cpu) {
  const double transfer = TimeTransfer();
  std::printf(
      "A model, not a measurement of many cores. For one operation, each row has the uses of a\n"
      "piece of shared state, their serial nanoseconds with this host's cache-line transfer of\n"
      "%.0f ns, and the same with one of %.0f ns.\n",
      transfer, kFarTransfer);

  const Engine engine;
  const Capabilities capabilities(engine, /*allow_legacy=*/false);
  AuditLog audit("");
  Reloading<AccessPolicy> policy({"/dev/null"}, [](auto /*contents*/) {
    return AccessPolicy::Parse("identities: {app: {tokens: '" + HashToken(kToken) +
                               "', grants: {keys: '*', operations: '*'}}}");
  });
  if (!policy.Reload().value().ok()) std::abort();
  const Authenticator authenticator(audit, {.policy = &policy});
  Admission admission({65536, 64 << 20, 1024});
  const std::unique_ptr<Keyring> keyring = Keyring::Open(engine, {folder, "", ""}, {}).value();
  KeyUses uses(*keyring, audit, {});
  KeyAdmin key_admin(capabilities, *keyring, uses, [] {});
  KeyTables tables(engine, 0);
  Metrics metrics({}, kThreads, tables);
  Scheduler scheduler(engine, {.workers = kThreads, .observer = &metrics});
  scheduler.Calibrate(std::array{Curve::kP256}, Clock::time_point::max());
  const Service service({capabilities, authenticator, admission, *keyring, key_admin, tables,
                         scheduler, metrics, uses});

  std::promise<bool> created;
  key_admin.CreateKey(
      service.Authenticate({.token = kToken}).value(),
      {std::string(kKeyName), static_cast<int>(Curve::kP256), static_cast<int>(Purpose::kSign)},
      [] { return true; }, [&](const auto& key) { created.set_value(key.ok()); });
  if (!created.get_future().get()) std::abort();
  for (const Scenario& scenario : kScenarios) Report(service, scenario, cpu, transfer);
}

}  // namespace
}  // namespace ecsm::server

int main(int argc, char** argv) {
  ecsm::server::CpuMicros cpu;
  if (argc != 3 || !absl::SimpleAtod(argv[1], &cpu.unary) ||
      !absl::SimpleAtod(argv[2], &cpu.in_batch)) {
    std::fputs(
        "usage: ecsm-many-cores UNARY BATCH\n"
        "Give the µs of CPU for a signature that `make loadtest ARGS=\"--only unary\"` prints.\n",
        stderr);
    return 2;
  }
  if (ecsm::server::CpuBudget::OfThisProcess().Workers() < 2) {
    std::fputs("this needs two CPUs\n", stderr);
    return 1;
  }
  absl::InitializeSymbolizer(argv[0]);
  spdlog::set_level(spdlog::level::err);
  ecsm::server::WatchLocks();
  std::string folder = std::filesystem::temp_directory_path() / "ecsm-many-cores-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) std::abort();
  ecsm::server::Run(std::filesystem::path(folder) / "data", cpu);
  std::filesystem::remove_all(folder);
}
