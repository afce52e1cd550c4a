// Defines and checks the flags of the listeners and the scheduler.
#include "ecsmd/flags.h"

#include <spdlog/spdlog.h>

#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"

ABSL_FLAG(std::string, listen, "127.0.0.1:50051",
          "HOST:PORT for gRPC, with health and reflection. Port 0 picks a free one");
ABSL_FLAG(std::string, metrics_listen, "127.0.0.1:9464",
          "HOST:PORT for HTTP: /metrics and /healthz. Port 0 picks a free one");
ABSL_FLAG(std::string, health_listen, "",
          "HOST:PORT for the gRPC health service alone, in plaintext, for probes without TLS");
ABSL_FLAG(int, workers, 0, "Threads that compute. 0: the lesser of CPU affinity and cgroup quota");
ABSL_FLAG(int, network_threads, 0, "Threads that read and write gRPC calls. 0: half the workers");
ABSL_FLAG(std::string, backend, "", "Forces a lower back end than the best, such as portable");
ABSL_FLAG(bool, allow_legacy, false, "Offers P-192, K-163, B-163 and SHA-1");
ABSL_FLAG(int64_t, max_queue_operations, 65536,
          "Operations accepted and not yet answered; beyond it, RESOURCE_EXHAUSTED");
ABSL_FLAG(int64_t, max_queue_bytes, 64 << 20,
          "Memory for accepted calls; beyond it, RESOURCE_EXHAUSTED");
ABSL_FLAG(int, max_streams, 1024, "Open Stream calls; beyond it, RESOURCE_EXHAUSTED");
ABSL_FLAG(int64_t, max_table_bytes, 16 << 20,
          "Memory for tables of the public keys that verify most. 0: none");
ABSL_FLAG(absl::Duration, max_connection_age, absl::ZeroDuration(),
          "Asks clients to reconnect after this long, such as 5m, so that they find new replicas. "
          "0: never");
ABSL_FLAG(absl::Duration, shutdown_delay, absl::ZeroDuration(),
          "After SIGTERM, how long to report NOT_SERVING while still taking calls");
ABSL_FLAG(absl::Duration, shutdown_grace, absl::Seconds(20),
          "After that, how long accepted calls have to finish");
ABSL_FLAG(std::string, log_level, "info", "debug, info, warning or error");
ABSL_FLAG(bool, health_check, false,
          "Serves nothing: asks the server at --metrics_listen, and exits with 0 if it is serving");

namespace ecsm::server {
namespace {

constexpr int kMaxThreadsFlag = 1024;
constexpr int64_t kMaxQueueFlag = int64_t{1} << 40;
constexpr int64_t kMaxTableFlag = int64_t{1} << 30;  // Making room reads every table's entry.

// Reads flags, and keeps the first fault.
class Reader {
 public:
  const absl::Status& status() const { return status_; }

  void Refuse(const std::string& name, const std::string& cause) {
    status_.Update(absl::InvalidArgumentError(absl::StrCat("--", name, " ", cause)));
  }

  template <typename T>
  T Number(const absl::Flag<T>& flag, T least, T most) {
    const T value = absl::GetFlag(flag);
    if (value < least || value > most) {
      Refuse(std::string(flag.Name()), absl::StrCat("must be from ", least, " to ", most));
    }
    return value;
  }

  std::chrono::milliseconds Duration(const absl::Flag<absl::Duration>& flag) {
    const absl::Duration value = absl::GetFlag(flag);
    if (value < absl::ZeroDuration() || value > absl::Hours(500)) {
      Refuse(std::string(flag.Name()), "must be from 0 to 500h");
    }
    return absl::ToChronoMilliseconds(value);
  }

  Address HostAndPort(const absl::Flag<std::string>& flag) {
    const absl::StatusOr<Address> address = Address::Parse(absl::GetFlag(flag));
    if (!address.ok()) Refuse(std::string(flag.Name()), std::string(address.status().message()));
    return address.value_or(Address());
  }

  // The position of the flag's value among `names`, in any letter case.
  size_t Choice(const absl::Flag<std::string>& flag, const std::vector<std::string>& names) {
    const auto found = std::ranges::find(names, absl::AsciiStrToLower(absl::GetFlag(flag)));
    if (found != names.end()) return static_cast<size_t>(found - names.begin());
    Refuse(std::string(flag.Name()), absl::StrCat("must be one of: ", absl::StrJoin(names, ", ")));
    return 0;
  }

 private:
  absl::Status status_;
};

Backend ReadBackend(Reader& read) {
  const std::vector<Backend> available = AvailableBackends();
  if (absl::GetFlag(FLAGS_backend).empty()) return available.back();
  std::vector<std::string> names;
  names.reserve(available.size());
  for (const Backend backend : available) names.emplace_back(Name(backend));
  return available[read.Choice(FLAGS_backend, names)];
}

}  // namespace

absl::StatusOr<Flags> ParseFlags(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "serves elliptic-curve key generation, ECDH, signing and verification");
  absl::FlagsUsageConfig usage;
  usage.version_string = [] { return "ecsmd " ECSM_VERSION "\n"; };
  usage.contains_help_flags = [](absl::string_view file) {
    return file.find("server/") != absl::string_view::npos;
  };
  usage.normalize_filename = [](absl::string_view file) {
    const size_t start = file.rfind("server/");
    return std::string(start == absl::string_view::npos ? file : file.substr(start));
  };
  absl::SetFlagsUsageConfig(usage);
  if (absl::ParseCommandLine(argc, argv).size() > 1) {
    return absl::InvalidArgumentError("ecsmd takes flags only; see --help");
  }

  Reader read;
  Flags flags{
      .listen = read.HostAndPort(FLAGS_listen),
      .metrics_listen = read.HostAndPort(FLAGS_metrics_listen),
      .health_listen = absl::GetFlag(FLAGS_health_listen).empty()
                           ? std::nullopt
                           : std::optional(read.HostAndPort(FLAGS_health_listen)),
      .workers = read.Number(FLAGS_workers, 0, kMaxThreadsFlag),
      .network_threads = read.Number(FLAGS_network_threads, 0, kMaxThreadsFlag),
      .backend = ReadBackend(read),
      .allow_legacy = absl::GetFlag(FLAGS_allow_legacy),
      .max_queue = {read.Number<int64_t>(FLAGS_max_queue_operations, 1, kMaxQueueFlag),
                    read.Number<int64_t>(FLAGS_max_queue_bytes, 1, kMaxQueueFlag)},
      .max_streams = static_cast<size_t>(read.Number(FLAGS_max_streams, 1, 1 << 20)),
      .max_table_bytes =
          static_cast<size_t>(read.Number<int64_t>(FLAGS_max_table_bytes, 0, kMaxTableFlag)),
      .max_connection_age = read.Duration(FLAGS_max_connection_age),
      .shutdown_delay = read.Duration(FLAGS_shutdown_delay),
      .shutdown_grace = read.Duration(FLAGS_shutdown_grace),
      .health_check = absl::GetFlag(FLAGS_health_check),
  };
  const std::vector<std::string> levels = {"debug", "info", "warning", "error"};
  spdlog::set_level(spdlog::level::from_str(levels[read.Choice(FLAGS_log_level, levels)]));
  if (!read.status().ok()) return read.status();
  return flags;
}

}  // namespace ecsm::server
