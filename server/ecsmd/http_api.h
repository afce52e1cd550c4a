// The three dialects of --http_listen, told apart by their requests.
#pragma once

#include <functional>

#include "doors/http/handler.h"
#include "service/service.h"

namespace ecsm::server {

HttpRouter HttpApiRouter(const Service& service, std::function<bool()> serving);

}  // namespace ecsm::server
