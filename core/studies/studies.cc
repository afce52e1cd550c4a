#include "studies.h"

#include "cpus.h"
#include "ecsm/backend.h"

namespace ecsm::studies {

void RunStudies(std::span<const Study> studies, const Options& options, std::ostream& out) {
  bench::PinCaller();
  out << "Usable CPUs: " << bench::UsableCpus()
      << ". Back end: " << Name(AvailableBackends().back()) << ". Times are in microseconds (us).\n"
      << "A figure marked ~ needs more CPUs, and is modelled from measured shares of the work.\n"
      << "Every result of a paper's method is checked against OpenSSL or GMP.\n";
  for (const Study& study : studies) {
    out << "\n## " << study.title << "\n";
    study.run(options, out);
  }
}

}  // namespace ecsm::studies
