// The part of the AWS KMS API that uses elliptic-curve keys.
#pragma once

#include <memory>

#include "doors/http/handler.h"
#include "service/service.h"

namespace ecsm::server {

// For a request with X-Amz-Target.
std::unique_ptr<HttpHandler> NewAwsHandler(const Service& service, HttpLink& link);

}  // namespace ecsm::server
