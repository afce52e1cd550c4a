// Keeps the keys in this process's memory out of files.
#pragma once

#include <sys/prctl.h>
#include <sys/resource.h>

namespace ecsm::server {

// The second call also covers a core_pattern that is a pipe, which ignores the limit, and keeps
// other processes of the same user from reading our memory.
inline void ForbidCoreDumps() {
  const rlimit none = {0, 0};
  setrlimit(RLIMIT_CORE, &none);
  prctl(PR_SET_DUMPABLE, 0);
}

}  // namespace ecsm::server
