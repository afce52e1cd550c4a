// What the three dialects of --http_listen share: who is calling, and room for the request.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doors/http/handler.h"
#include "service/service.h"

namespace ecsm::server {

class ApiHandler : public HttpHandler, private Task {
 public:
  ApiHandler(const Service& service, HttpLink& link) : service_(service), link_(link) {}

  std::optional<HttpResponse> Screen() final;
  std::optional<HttpResponse> MakeRoom(size_t more_bytes) final;
  void Handle() final;

 protected:
  // Reads the header. It may answer a request that needs no credential, or that is not understood.
  // After a new token has been checked it is called again.
  virtual std::optional<HttpResponse> Route() = 0;
  // By default from "Authorization: Bearer".
  virtual std::optional<std::string_view> Token() const;
  // Counts the operations of a request that is refused before the service has them.
  virtual void CountRefused(Clock::time_point arrival, const absl::Status& refusal) const = 0;
  // Reads the body and starts the work, which ends with Respond or Refuse. After an error neither
  // may follow. With a large body it runs on a worker.
  virtual absl::Status Serve() = 0;
  virtual HttpResponse WordRefusal(const absl::Status& status) const = 0;

  // Each of these three may destroy this object.
  void Respond(HttpResponse response);
  void Refuse(const absl::Status& status) { Respond(Refusal(status)); }
  // Hands the operation to the service, with those of the other requests that are ready.
  void RunWithOthers(Pending& operation);

  absl::Status Admit(int64_t operations);
  KeyAdmin::Wanted Wanted() const;
  // The value of a header that holds a token. Empty, which is no token, if it is repeated.
  std::optional<std::string_view> TokenHeader(std::string_view name) const;

  const Service& service() const { return service_; }
  HttpLink& link() const { return link_; }
  const HttpRequest& request() const { return link_.request(); }
  Call& call() { return *call_; }

 private:
  void CheckToken();
  void Run() final;
  HttpResponse Refusal(const absl::Status& status) const;
  HttpResponse CountedRefusal(const absl::Status& status) const;
  bool HasLargeBody() const { return request().body.size() > kSmallBody; }

  const Service& service_;
  HttpLink& link_;
  absl::Status token_check_;  // Of the last one, if there was any.
  std::optional<Call> call_;
  std::vector<Room> body_rooms_;
};

// The same refusal, if it names a field of the gRPC API, with that field as the dialect spells it.
struct FieldSpelling {
  std::string_view ours;  // Also stands for the fields within it.
  std::string_view theirs;
};
std::string Respelled(const absl::Status& status, std::initializer_list<FieldSpelling> spellings);

}  // namespace ecsm::server
