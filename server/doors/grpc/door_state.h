// What the calls of the gRPC door share, whichever thread serves them.
#pragma once

#include <grpcpp/generic/async_generic_service.h>

#include <atomic>

#include "doors/grpc/open_calls.h"
#include "service/service.h"

namespace ecsm::server {

struct DoorState {
  const Service& service;
  const bool mutual_tls;
  // Every method comes through this one, before any of its request has been read.
  grpc::AsyncGenericService methods = {};
  OpenCalls open_calls = {};

  // After a change to either, each network thread tells its lasting calls.
  std::atomic<bool> serving = true;
  std::atomic<bool> draining = false;
};

}  // namespace ecsm::server
