// Weeds out the jobs that nobody waits for.
#include "scheduler/job.h"

namespace ecsm::server {

std::span<Job* const> DropUnwanted(std::span<Job*> jobs) {
  const Clock::time_point now = Clock::now();
  size_t wanted = 0;
  for (Job* job : jobs) {
    if (const std::optional<DropReason> reason = job->cancellation->ReasonToDrop(now)) {
      job->Dropped(*reason);
    } else {
      jobs[wanted++] = job;
    }
  }
  return jobs.first(wanted);
}

}  // namespace ecsm::server
