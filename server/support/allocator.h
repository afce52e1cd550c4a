// The heap of a program that links ecsm_allocator. It replaces malloc and operator new for the
// program and all its libraries, and wipes every block that is freed or that realloc moves. So a
// key that passed through gRPC, OpenSSL or a parser lasts no longer than the buffer that held it.
//
// A build with a sanitizer keeps the sanitizer's heap, and these functions do nothing.
#pragma once

#include <cstddef>

namespace ecsm::server {

inline constexpr size_t kLargeBlock = 8 << 10;

// The bytes now held in blocks of kLargeBlock or more. It costs one load.
size_t LargeBlockBytes();

// Gives the system the pages that have been free for a while. Allocating does that too, so this is
// for a program that has gone idle after a burst. Call it about once a second.
void ReturnFreeMemory();

}  // namespace ecsm::server
