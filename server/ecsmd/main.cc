// ecsmd: puts the parts together, serves until SIGTERM or SIGINT, and drains.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "doors/grpc/health_listener.h"
#include "doors/grpc/rpc_server.h"
#include "doors/http/probe.h"
#include "ecsm/self_test.h"
#include "ecsmd/flags.h"
#include "key_service/subsystem.h"
#include "scheduler/cpu_budget.h"
#include "support/allocator.h"
#include "support/background.h"
#include "support/core_dumps.h"
#include "support/log_sink.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr Nanos kCalibrationTime = std::chrono::milliseconds(250);

// Threads inherit the mask, so the signals reach only the sigwait in Serve.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

absl::Status CheckKnownAnswers(const Engine& engine, const Capabilities& capabilities) {
  for (const CurveInfo& curve : AllCurves()) {
    if (!capabilities.Has(curve)) continue;
    if (const std::optional<std::string> fault = SelfTest(engine, curve.id)) {
      return absl::InternalError("the self-test failed on the " +
                                 std::string(Name(engine.backend())) + " back end: " + *fault);
    }
  }
  return absl::OkStatus();
}

void Calibrate(Scheduler& scheduler, const Capabilities& capabilities) {
  std::vector<Curve> curves;
  for (const CurveInfo& curve : AllCurves()) {
    if (capabilities.Has(curve)) curves.push_back(curve.id);
  }
  // Time may run out, and few callers use the binary curves.
  std::ranges::stable_partition(
      curves, [](Curve curve) { return curve < Curve::kB163 || curve > Curve::kK571; });
  scheduler.Calibrate(curves, Clock::now() + kCalibrationTime);
}

void AddPages(Pages& pages, const Metrics& metrics, const std::atomic<bool>& serving) {
  pages.Add({.path = "/metrics", .slowly = [&](std::string_view) {
               return HttpResponse{200, "text/plain; version=0.0.4; charset=utf-8",
                                   metrics.Render()};
             }});
  pages.Add({.path = "/healthz", .at_once = [&](std::string_view) {
               return serving ? HttpResponse{.body = "SERVING\n"}
                              : HttpResponse{.status = 503, .body = "NOT_SERVING\n"};
             }});
}

absl::Status Serve(const Flags& flags) {
  const sigset_t stop_signals = BlockStopSignals();
  std::signal(SIGPIPE, SIG_IGN);
  // Only now, since it starts a thread.
  spdlog::set_default_logger(spdlog::create<LogSink>("serving"));
  ForbidCoreDumps();
  const Repeater trimmer(absl::Seconds(1), ReturnFreeMemory);
  RpcServer::ConfigureGrpc();
  ECSM_ASSIGN_OR_RETURN(KeySettings key_settings,
                        KeySettings::FromFlags(flags.listen, flags.metrics_listen));

  const Result<Engine> engine = Engine::Create(flags.backend);
  if (!engine) {
    return absl::InternalError("the core cannot start: " + std::string(engine.error().cause));
  }
  const CpuBudget cpu = CpuBudget::OfThisProcess();
  const int workers = flags.workers > 0 ? flags.workers : cpu.Workers();
  const Capabilities capabilities(*engine, flags.allow_legacy);
  Admission admission(
      {flags.max_queue.operations, flags.max_queue.bytes, static_cast<int64_t>(flags.max_streams)});
  KeyTables tables(*engine, flags.max_table_bytes);
  Metrics metrics({ECSM_VERSION, std::string(Name(flags.backend)), grpc::Version()}, workers,
                  tables);
  metrics.Include(admission);
  Scheduler scheduler(*engine, {workers, cpu.Spin(workers), &metrics});
  ECSM_RETURN_IF_ERROR(CheckKnownAnswers(*engine, capabilities));
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<KeySubsystem> keys,
                        KeySubsystem::Start(capabilities, std::move(key_settings)));
  metrics.Include(*keys);
  metrics.Include(keys->accounts());
  Calibrate(scheduler, capabilities);

  std::atomic<bool> serving = false;
  metrics.Include(keys->http_metrics());
  Pages pages;
  AddPages(pages, metrics, serving);
  keys->AddTo(pages);

  RpcServer::Options options;
  options.address = flags.listen;
  options.network_threads = flags.network_threads > 0 ? flags.network_threads : (workers + 1) / 2;
  options.max_connection_age = flags.max_connection_age;
  options.shutdown_grace = flags.shutdown_grace;
  keys->AddTo(options);
  // Both ports are tried before either serves.
  if (absl::Status free = flags.listen.CheckBindable(); !free.ok()) return free;
  ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<HttpServer> http,
                        HttpServer::Start({.name = "metrics", .address = flags.metrics_listen},
                                          pages.Router(), keys->http_metrics()));
  const absl::StatusOr<std::unique_ptr<RpcServer>> rpc = RpcServer::Start(
      {capabilities, keys->gate(), admission, tables, scheduler, metrics}, std::move(options));
  if (!rpc.ok()) return rpc.status();
  HealthListener health;
  if (std::optional<Address> address = flags.health_listen) {
    if (absl::Status started = health.Start(*address); !started.ok()) return started;
    spdlog::info("health probes on {}", address->ToString());
  }
  serving = true;
  spdlog::info("ecsmd {}: {} workers, {} back end", ECSM_VERSION, workers, Name(flags.backend));
  keys->Announce();
  spdlog::info("metrics on {}/metrics", http->Url());
  spdlog::info("listening on {}", (*rpc)->address().ToString());

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping: finishing the accepted calls");
  serving = false;
  health.ReportNotServing();
  (*rpc)->ReportNotServing();
  std::this_thread::sleep_for(flags.shutdown_delay);
  return absl::OkStatus();
}

absl::Status Run(int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("ecsmd"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  const absl::StatusOr<Flags> flags = ParseFlags(argc, argv);
  if (!flags.ok()) return flags.status();
  return flags->health_check ? HttpProbe(flags->metrics_listen, "/healthz") : Serve(*flags);
}

}  // namespace
}  // namespace ecsm::server

int main(int argc, char** argv) {
  const absl::Status status = ecsm::server::Run(argc, argv);
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? 0 : 1;
}
