// Every unary RPC as POST /ecsm.v1.SERVICE/METHOD with JSON, as in the Connect protocol.
#pragma once

#include <memory>

#include "doors/http/handler.h"
#include "service/service.h"

namespace ecsm::server {

std::unique_ptr<HttpHandler> NewJsonHandler(const Service& service, HttpLink& link);

}  // namespace ecsm::server
