// Every listener of ecsmd, and the health that they report.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "doors/grpc/grpc_door.h"
#include "doors/http/http_server.h"
#include "doors/http/pages.h"
#include "ecsmd/access_files.h"
#include "ecsmd/flags.h"
#include "service/service.h"
#include "support/background.h"
#include "support/condition.h"

namespace ecsm::server {

// Destroying it finishes the accepted calls. Metrics are served until then.
class Doors {
 public:
  // The arguments must outlive the result, which is SERVING.
  static absl::StatusOr<std::unique_ptr<Doors>> Open(const Flags& flags, const Service& service,
                                                     const AccessFiles& files, int network_threads);

  ~Doors();

  // Logs who can use the keys, and where the listeners are: gRPC's last.
  void Announce() const;
  // Reports NOT_SERVING from now on, and goes on taking calls.
  void BeginStopping();

 private:
  Doors(const Flags& flags, const Service& service, const AccessFiles& files)
      : flags_(flags), service_(service), files_(files) {}

  absl::Status OpenPages();
  absl::Status OpenHttpApi(int network_threads);
  absl::Status OpenGrpc(int network_threads);
  void CheckHealth();

  const Flags& flags_;
  const Service& service_;
  const AccessFiles& files_;

  std::atomic<bool> serving_ = false;
  Condition health_{"NOT_SERVING", "SERVING again"};
  HttpMetrics http_metrics_;
  Pages metrics_pages_;
  Pages jwks_pages_;
  std::unique_ptr<HttpServer> metrics_listener_;
  std::unique_ptr<HttpServer> jwks_listener_;
  std::unique_ptr<HttpServer> api_listener_;
  std::unique_ptr<GrpcDoor> grpc_;
  std::optional<Repeater> health_checker_;
};

}  // namespace ecsm::server
