// ecsmd: puts the parts together, serves until SIGTERM or SIGINT, and drains.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sysexits.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "doors/http/probe.h"
#include "ecsm/self_test.h"
#include "ecsmd/access_files.h"
#include "ecsmd/audit_writer.h"
#include "ecsmd/doors.h"
#include "ecsmd/flags.h"
#include "ecsmd/unwrapper.h"
#include "hsm/helper.h"
#include "scheduler/cpu_budget.h"
#include "service/rotator.h"
#include "service/service.h"
#include "support/allocator.h"
#include "support/core_dumps.h"
#include "support/early_binding.h"
#include "support/log_sink.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr Nanos kCalibrationTime = std::chrono::milliseconds(250);

// Threads inherit the mask, so the signals reach only the sigwait in AwaitStop.
sigset_t BlockSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void AwaitStop(const sigset_t& signals, AccessFiles& files, AuditWriter& audit) {
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) {
    files.Reload();
    audit.Reopen();
    spdlog::info("SIGHUP: read the files again, and reopened the audit log");
  }
}

absl::Status CheckKnownAnswers(const Capabilities& capabilities) {
  const Engine& engine = capabilities.engine();
  for (const Curve curve : capabilities.Curves()) {
    if (const std::optional<std::string> fault = SelfTest(engine, curve)) {
      return absl::InternalError("the self-test failed on the " +
                                 std::string(Name(engine.backend())) + " back end: " + *fault);
    }
  }
  return absl::OkStatus();
}

void Calibrate(Scheduler& scheduler, const Capabilities& capabilities) {
  std::vector<Curve> curves = capabilities.Curves();
  // Time may run out, and few callers use the binary curves.
  std::ranges::stable_partition(
      curves, [](Curve curve) { return curve < Curve::kB163 || curve > Curve::kK571; });
  scheduler.Calibrate(curves, Clock::now() + kCalibrationTime);
}

// Each part uses those above it, and so is destroyed before them.
absl::Status Serve(const Flags& flags) {
  const sigset_t signals = BlockSignals();
  std::signal(SIGPIPE, SIG_IGN);
  ForbidCoreDumps();
  GrpcDoor::ConfigureGrpc();
  // Only now, since it starts a thread.
  spdlog::set_default_logger(spdlog::create<LogSink>("serving"));
  const Repeater trimmer(absl::Seconds(1), ReturnFreeMemory);

  const Result<Engine> engine = Engine::Create(flags.backend);
  if (!engine) {
    return absl::InternalError("the core cannot start: " + std::string(engine.error().cause));
  }
  const Capabilities capabilities(*engine, flags.allow_legacy);
  ECSM_RETURN_IF_ERROR(CheckKnownAnswers(capabilities));

  AuditWriter audit(flags.audit_file);
  ECSM_ASSIGN_OR_RETURN(const auto files, AccessFiles::Load(flags.access, *engine, audit.log()));
  const Authenticator authenticator(
      audit.log(), {files->policy(), files->tls(), flags.access.insecure, files->workloads()});
  Admission admission(flags.max_queue);

  const CpuBudget cpu = CpuBudget::OfThisProcess();
  const int workers = flags.workers > 0 ? flags.workers : cpu.Workers();
  const int network_threads = flags.network_threads > 0 ? flags.network_threads : (workers + 1) / 2;
  KeyTables tables(*engine, flags.max_table_bytes);
  Metrics metrics({ECSM_VERSION, std::string(Name(flags.backend)), GrpcDoor::GrpcVersion()},
                  workers, tables);
  Scheduler scheduler(*engine, {.workers = workers,
                                .spin = cpu.Spin(workers),
                                .observer = &metrics,
                                .dedicated_cores = flags.dedicated_cores,
                                .spare_cpus = std::max(1, cpu.cpus - network_threads)});

  ECSM_ASSIGN_OR_RETURN(const auto unwrapper, Unwrapper::Start(flags.store));
  ECSM_ASSIGN_OR_RETURN(const auto keyring, Keyring::Open(*engine, flags.store, flags.keyring));
  ECSM_RETURN_IF_ERROR(audit.log().Check());
  KeyUses uses(*keyring, audit.log(), flags.uses);
  KeyAdmin key_admin(capabilities, *keyring, uses, [&audit] { audit.Flush(); });
  Rotator rotator(*engine, *keyring, audit.log());
  Calibrate(scheduler, capabilities);

  for (const prometheus::Collectable* part : std::initializer_list<const prometheus::Collectable*>{
           &admission, &authenticator.accounts(), &audit, files.get(), keyring.get(), &rotator}) {
    metrics.Include(*part);
  }
  const Service service({capabilities, authenticator, admission, *keyring, key_admin, tables,
                         scheduler, metrics, uses});
  ECSM_ASSIGN_OR_RETURN(const auto doors, Doors::Open(flags, service, *files, network_threads));
  spdlog::info("ecsmd {}: {} workers, {} back end", ECSM_VERSION, workers, Name(flags.backend));
  doors->Announce();

  {
    const Repeater rotating = rotator.Start();
    AwaitStop(signals, *files, audit);
  }
  spdlog::info("stopping: finishing the accepted calls");
  doors->BeginStopping();
  std::this_thread::sleep_for(flags.shutdown_delay);
  return absl::OkStatus();
}

absl::Status Run(int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("ecsmd"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  ECSM_ASSIGN_OR_RETURN(const Flags flags, ParseFlags(argc, argv));
  return flags.health_check ? HttpProbe(flags.metrics_listen, "/healthz") : Serve(flags);
}

}  // namespace
}  // namespace ecsm::server

int main(int argc, char** argv) {
  ecsm::server::ServeIfHsmHelper(argc, argv);
  ecsm::server::BindAllFunctionsNow(argv);
  const absl::Status status = ecsm::server::Run(argc, argv);
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  // A token refused the PIN. This status tells a supervisor not to start the server again.
  if (absl::IsUnauthenticated(status)) return EX_CONFIG;
  return status.ok() ? 0 : 1;
}
