// KeyService on the network threads' completion queues. Its calls wait for the store on threads of
// their own, so a slow store holds up nothing else.
#pragma once

#include <functional>

#include "doors/grpc/call.h"
#include "ecsm/v1/key_service.grpc.pb.h"
#include "key_service/gate.h"
#include "key_service/handlers.h"
#include "support/background.h"

namespace ecsm::server {

class KeyCalls final : public v1::KeyService::Service {
 public:
  // `before_answer` runs after each change, whether or not it succeeded.
  KeyCalls(const KeyGate& gate, KeyHandlers handlers, std::function<void()> before_answer);

  // Makes one call of each method wait for a request.
  void Listen(Listener& listener);

 private:
  class KeyCall;

  const KeyGate& gate_;
  const KeyHandlers handlers_;
  const std::function<void()> before_answer_;
  TaskQueue reads_;
  TaskQueue changes_;
};

}  // namespace ecsm::server
