// Gunner's experiment on threads, and then in processes that Open MPI starts.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "cpus.h"
#include "gunner/experiment.h"
#include "report/heat.h"

namespace ecsm::studies::gunner {
namespace {

void RunOnThreads(const Options& options, std::ostream& out) {
  Experiment experiment(LayoutsOn({2, 4, 8}), options);
  const auto transport = [&](int number) -> Experiment::Outcome {
    Execution& execution = experiment.execution(number);
    Crew crew = CrewOf(execution.plan().layout.ranks, {});
    return {crew.Time([&] { execution.RunOn(crew); }), execution.Busy()};
  };
  const Micros latency = MeasureRoundTrip(sizeof(Point)) / 2;
  experiment.Run(transport, bench::UsableCpus(), latency, "on threads", out);
}

// Returns whether the program succeeded. It shares our standard output. Open MPI refuses to run as
// root, so root runs it as the user "nobody".
bool RunUnprivileged(std::vector<std::string> command) {
  if (geteuid() == 0) {
    command.insert(command.begin(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                                     "env", "--chdir=/", "HOME=/"});
  }
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  bench::UnpinCaller();  // Or the program would inherit our one CPU.
  const int error = posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ);
  bench::PinCaller();
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

void RunOnMpi(const std::string& program, int ranks, const Options& options) {
  const std::string count = std::to_string(ranks);
  // clang-format off
  std::vector<std::string> command = {
      ECSM_MPIEXEC, "-n", count, "--host", "localhost:" + count, "--oversubscribe",
      "--bind-to", "none", "--stdin", "none", "--timeout", "300",
      // Messages go through shared memory only.
      "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
      // A waiting rank gives way if it shares its CPU.
      "--mca", "mpi_yield_when_idle", Fits(ranks) ? "0" : "1", program};
  // clang-format on
  if (options.quick || !Fits(ranks)) command.emplace_back("--quick");
  if (!RunUnprivileged(std::move(command))) throw std::runtime_error("the MPI job failed");
}

}  // namespace
}  // namespace ecsm::studies::gunner

void ecsm::studies::StudyGunner(const Options& options, std::ostream& out) {
  using namespace gunner;
  RunOnThreads(options, out);
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("ecsm-gunner-mpi");
  if (std::string_view(ECSM_MPIEXEC).empty()) {
    out << "\nMPI ranks: skipped, since the build found no Open MPI. `make mpi build` adds it.\n";
  } else if (!RunUnprivileged({"test", "-x", program, "-a", "-x", ECSM_MPIEXEC})) {
    out << "\nMPI ranks: skipped, since an ordinary user cannot run " << program << " with "
        << ECSM_MPIEXEC << ".\n";
  } else {
    for (const int ranks : {2, 4}) RunOnMpi(program, ranks, options);
  }
}
