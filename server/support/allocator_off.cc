// Takes the place of allocator.cc in a build with a sanitizer.
#include "support/allocator.h"

namespace ecsm::server {

size_t LargeBlockBytes() { return 0; }
void ReturnFreeMemory() {}

}  // namespace ecsm::server
