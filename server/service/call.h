// One call, through whichever door: who made it, how long they will wait, and its room in the
// queue.
#pragma once

#include "access/admission.h"
#include "access/caller.h"
#include "scheduler/job.h"

namespace ecsm::server {

// The door keeps it until every operation of the call has finished and the answer has been sent.
struct Call {
  Caller caller;
  const Cancellation& cancellation;
  Clock::time_point arrival;
  Priority priority = Priority::kInteractive;  // Service::Admit may lower it.
  Room room = {};                              // Set by Service::Admit.

  bool Wanted() const { return !cancellation.ReasonToDrop(Clock::now()); }
};

}  // namespace ecsm::server
