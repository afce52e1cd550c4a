// Ownership of OpenSSL's objects.
#pragma once

#include <memory>

namespace ecsm::server {

template <auto kFree>
struct FreeWith {
  void operator()(auto* object) const { kFree(object); }
};

// Owned<BIO, BIO_free>
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, FreeWith<kFree>>;

}  // namespace ecsm::server
