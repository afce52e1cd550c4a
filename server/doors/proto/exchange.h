// One unary RPC of either service, from the bytes of its request to its response. gRPC and the
// JSON API differ only in how those travel.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doors/proto/key_methods.h"
#include "service/service.h"

namespace ecsm::server {

// What a door and its library hold for a unary call, besides its request.
inline constexpr int64_t kBytesPerCall = 24 << 10;

struct UnaryMethod {
  enum class Type : uint8_t { kOperation, kBatch, kCapabilities, kKeys };

  const google::protobuf::MethodDescriptor* descriptor;
  Type type;
  std::optional<Operation> operation = {};  // With kOperation.
  const KeyMethod* key_method = nullptr;    // With kKeys.
};

// `path` is "/ecsm.v1.SERVICE/METHOD". Null if that is no unary RPC.
const UnaryMethod* FindUnaryMethod(std::string_view path);

// Where the answer goes. Exactly one of these is called, on any thread, and may destroy the
// exchange.
class Responder {
 public:
  virtual void Respond(const google::protobuf::Message& response) = 0;
  // The serialized response is these parts, end to end.
  virtual void Respond(std::vector<std::string> parts) = 0;
  virtual void Refuse(const absl::Status& status) = 0;

 protected:
  ~Responder() = default;
};

class Exchange {
 public:
  // The arguments must outlive it.
  static std::unique_ptr<Exchange> Make(const UnaryMethod& method, const Service& service,
                                        Call& call, Responder& responder);
  virtual ~Exchange() = default;

  // Admits the call and reads `request`, which is not needed afterwards. If it returns an
  // operation, the door is to give that to Service::Run, with whatever others are ready.
  [[nodiscard]] virtual Pending* Start(std::string_view request) = 0;
};

// For a call that a door refuses before it has an exchange.
void CountRefused(const UnaryMethod& method, const Service& service, Clock::time_point arrival,
                  const absl::Status& refusal);

}  // namespace ecsm::server
