#include "studies.h"

#include "cpus.h"
#include "ecsm/backend.h"
#include "report.h"

namespace ecsm::studies {

void RunStudies(std::span<const Study> studies, const Options& options, std::ostream& out) {
  bench::PinCaller();
  out << bench::Processor() << ", " << bench::UsableCpus() << " usable CPUs; compiler "
      << __VERSION__ << "; back end " << Name(AvailableBackends().back());
  for (const PeerPlugin* peer : options.peers) {
    if (peer->batch == 1) out << "; " << peer->name << " " << peer->version();
  }
  out << "; " << options.rounds() << " rounds.\n\nTimes are in microseconds (us).\n"
      << "A figure marked ~ needs more CPUs, and is modelled from measured shares of the work.\n"
      << "Every result of a paper's method is checked against OpenSSL or GMP.\n";
  for (const Study& study : studies) {
    out << "\n## " << study.title << "\n";
    study.run(options, out);
  }
}

}  // namespace ecsm::studies
