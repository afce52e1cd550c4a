#include "ecsmd/http_api.h"

#include "doors/aws/aws_door.h"
#include "doors/json/json_door.h"
#include "doors/vault/vault_door.h"

namespace ecsm::server {

HttpRouter HttpApiRouter(const Service& service, std::function<bool()> serving) {
  return [&service, serving = std::move(serving)](HttpLink& link) {
    if (link.request().Header("X-Amz-Target")) return NewAwsHandler(service, link);
    if (link.request().path.starts_with("/v1/")) return NewVaultHandler(service, serving, link);
    return NewJsonHandler(service, link);
  };
}

}  // namespace ecsm::server
