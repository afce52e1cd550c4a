// Keeps the dynamic loader from copying secrets onto stacks.
#pragma once

#include <sys/auxv.h>
#include <unistd.h>

#include <cstdlib>

namespace ecsm::server {

// A library that binds a function at its first call saves every vector register on the stack
// meanwhile, with whatever memcpy last moved. Only a variable that is read before `main` stops that
// in libraries that others built, so this starts the program again with it. Call it first.
inline void BindAllFunctionsNow(char** argv) {
  const char* const set = std::getenv("LD_BIND_NOW");
  // For a program with file capabilities, the loader may remove the variable each time.
  if ((set != nullptr && *set != '\0') || getauxval(AT_SECURE) != 0) return;
  if (setenv("LD_BIND_NOW", "1", /*overwrite=*/1) != 0) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives the program's path.
  execv(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), argv);
}

}  // namespace ecsm::server
