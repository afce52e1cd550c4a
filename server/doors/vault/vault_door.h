// The part of Vault's API that signs: transit, and the look-ups that its clients make first.
#pragma once

#include <functional>
#include <memory>

#include "doors/http/handler.h"
#include "service/service.h"

namespace ecsm::server {

// For a path under /v1/. `serving` is the server's health, and must outlive the handler.
std::unique_ptr<HttpHandler> NewVaultHandler(const Service& service,
                                             const std::function<bool()>& serving, HttpLink& link);

}  // namespace ecsm::server
