// The door's methods. Each kind of handler has a file of its own.
#pragma once

#include <memory>
#include <string_view>

#include "doors/grpc/rpc.h"
#include "doors/proto/exchange.h"

namespace ecsm::server {

// `path` is "/PACKAGE.SERVICE/METHOD". An unknown one gets a handler that says so.
std::unique_ptr<RpcHandler> HandlerFor(std::string_view path, Rpc& rpc);

std::unique_ptr<RpcHandler> MakeUnaryHandler(Rpc& rpc, const UnaryMethod& method);
std::unique_ptr<RpcHandler> MakeStreamHandler(Rpc& rpc);
std::unique_ptr<RpcHandler> MakeSignLargeHandler(Rpc& rpc);
std::unique_ptr<RpcHandler> MakeVerifyLargeHandler(Rpc& rpc);
std::unique_ptr<RpcHandler> MakeHealthHandler(Rpc& rpc, bool watch);
std::unique_ptr<RpcHandler> MakeReflectionHandler(Rpc& rpc);

// The most that a request without a credential may hold.
inline constexpr size_t kMaxOpenRequestBytes = 4 << 10;

// Unpacks and parses such a request, and clears it.
absl::Status ReadOpenRequest(Rpc& rpc, google::protobuf::Message& request);

inline absl::Status NoRequest() { return BadField("request", "did not arrive"); }
inline absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

}  // namespace ecsm::server
