// Defines and checks the flags.
#include "options.h"

#include <fstream>
#include <sstream>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "ecsm/strategy.h"

ABSL_FLAG(std::string, target, "127.0.0.1:50051", "The server");
ABSL_FLAG(std::string, tls_ca_file, "", "Uses TLS, and trusts the certificates in this PEM file");
ABSL_FLAG(std::string, token_file, "", "Sends the bearer token in this file");
ABSL_FLAG(int, connections, 1,
          "Connections to share the load; with --rpc=stream, a stream on each");
ABSL_FLAG(std::string, rpc, "unary",
          "unary, batch or stream; or none, which times the core in this process, per CPU second");
ABSL_FLAG(std::string, curve, "P-256", "The curve");
ABSL_FLAG(std::string, operation, "sign", "generate_key, ecdh, sign or verify");
ABSL_FLAG(std::string, stored_key, "",
          "Signs with this stored key on --curve. It needs the permissions `get` and `sign`");
ABSL_FLAG(std::string, mode, "auto", "auto, latency or throughput");
ABSL_FLAG(std::string, strategy, "", "Pins a strategy, such as producer_addition");
ABSL_FLAG(uint32_t, threads, 0, "The threads of a pinned strategy");
ABSL_FLAG(int, batch_size, 256, "Operations to a call, with --rpc=batch");
ABSL_FLAG(double, rate, 0,
          "Operations a second, at random times and whether or not answers come. "
          "0: send a request for each answer");
ABSL_FLAG(int, concurrency, 1, "Requests in flight, with --rate=0");
ABSL_FLAG(absl::Duration, warmup, absl::Milliseconds(500), "Load before the measurement");
ABSL_FLAG(absl::Duration, duration, absl::Seconds(5), "The length of the measurement");
ABSL_FLAG(absl::Duration, timeout, absl::Seconds(10), "How long to wait for an answer");

namespace ecsm::load {
namespace {

void Require(absl::Status& status, bool holds, const std::string& message) {
  if (!holds) status.Update(absl::InvalidArgumentError(message));
}

// The position of the flag's value among `names`. Letter case, '-' and '_' do not matter.
size_t Choose(absl::Status& status, const absl::Flag<std::string>& flag,
              const std::vector<std::string>& names) {
  const auto plain = [](const std::string& text) {
    return absl::AsciiStrToLower(absl::StrReplaceAll(text, {{"-", ""}, {"_", ""}}));
  };
  const auto found = std::ranges::find(names, plain(absl::GetFlag(flag)), plain);
  Require(status, found != names.end(),
          absl::StrCat("--", flag.Name(), " must be one of: ", absl::StrJoin(names, ", ")));
  return found == names.end() ? 0 : static_cast<size_t>(found - names.begin());
}

std::string ReadFile(absl::Status& status, const absl::Flag<std::string>& flag) {
  if (absl::GetFlag(flag).empty()) return {};
  std::ostringstream text;
  text << std::ifstream(absl::GetFlag(flag)).rdbuf();
  const std::string whole = text.str();
  std::string trimmed(absl::StripAsciiWhitespace(absl::StripPrefix(whole, "\xEF\xBB\xBF")));
  Require(status, !trimmed.empty(), absl::StrCat("--", flag.Name(), " is empty or cannot be read"));
  return trimmed;
}

void ReadWorkload(absl::Status& status, Options& options) {
  std::vector<std::string> names;
  for (const CurveInfo& curve : AllCurves()) names.emplace_back(curve.name);
  options.curve = AllCurves()[Choose(status, FLAGS_curve, names)].id;
  names.clear();
  for (const Operation operation : kAllOperations) names.emplace_back(Name(operation));
  options.operation = kAllOperations[Choose(status, FLAGS_operation, names)];
  options.stored_key = absl::GetFlag(FLAGS_stored_key);
  Require(status,
          options.stored_key.empty() ||
              (options.operation == Operation::kSign && options.rpc != Rpc::kNone),
          "--stored_key needs --operation=sign, and an --rpc other than none");

  const size_t mode = Choose(status, FLAGS_mode, {"auto", "latency", "throughput"});
  options.schedule.set_mode(static_cast<v1::Mode>(v1::MODE_AUTO + mode));
  options.schedule.set_threads(absl::GetFlag(FLAGS_threads));
  if (absl::GetFlag(FLAGS_strategy).empty()) return;
  names.clear();
  for (int i = 1; i <= v1::Strategy_MAX; ++i) names.emplace_back(Name(static_cast<Strategy>(i)));
  options.schedule.set_strategy(
      static_cast<v1::Strategy>(1 + Choose(status, FLAGS_strategy, names)));
}

}  // namespace

absl::StatusOr<Options> ParseOptions(int argc, char** argv) {
  absl::SetProgramUsageMessage("loads an ecsm server, and prints what it measured as JSON");
  absl::FlagsUsageConfig usage;
  usage.contains_help_flags = [](absl::string_view file) { return file == "ecsm-load"; };
  usage.normalize_filename = [](absl::string_view file) {
    return std::string(file == __FILE__ ? "ecsm-load" : file);
  };
  absl::SetFlagsUsageConfig(usage);
  absl::Status status;
  Require(status, absl::ParseCommandLine(argc, argv).size() == 1, "takes flags only; see --help");

  Options options;
  options.target = absl::GetFlag(FLAGS_target);
  options.root_certificates = ReadFile(status, FLAGS_tls_ca_file);
  const std::string token = ReadFile(status, FLAGS_token_file);
  Require(status, std::ranges::all_of(token, absl::ascii_isgraph),
          "--token_file must hold one token");
  if (!token.empty()) options.authorization = "Bearer " + token;
  options.connections = absl::GetFlag(FLAGS_connections);
  options.rpc = static_cast<Rpc>(Choose(status, FLAGS_rpc, {"unary", "batch", "stream", "none"}));
  ReadWorkload(status, options);
  if (options.rpc == Rpc::kBatch) options.operations_per_request = absl::GetFlag(FLAGS_batch_size);
  options.rate = absl::GetFlag(FLAGS_rate);
  options.concurrency = absl::GetFlag(FLAGS_concurrency);
  options.warmup = absl::ToChronoMilliseconds(absl::GetFlag(FLAGS_warmup));
  options.duration = absl::ToChronoMilliseconds(absl::GetFlag(FLAGS_duration));
  options.timeout = absl::ToChronoMilliseconds(absl::GetFlag(FLAGS_timeout));

  const auto in_range = [&](const char* name, double value, double least, double most,
                            const char* unit = "") {
    Require(status, value >= least && value <= most,
            absl::StrCat("--", name, " must be from ", least, unit, " to ", most, unit));
  };
  using Seconds = std::chrono::duration<double>;
  in_range("connections", options.connections, 1, 1024);
  in_range("batch_size", options.operations_per_request, 1, 4096);
  in_range("rate", options.rate, 0, 1e8);
  in_range("concurrency", options.concurrency, 1, 65536);
  in_range("warmup", Seconds(options.warmup).count(), 0, 3600, "s");
  in_range("duration", Seconds(options.duration).count(), 0.001, 3600, "s");
  in_range("timeout", Seconds(options.timeout).count(), 0.001, 3600, "s");
  if (!status.ok()) return status;
  return options;
}

}  // namespace ecsm::load
