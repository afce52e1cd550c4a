#include "doors/grpc/health.h"

#include <algorithm>
#include <optional>

#include "doors/grpc/event.h"
#include "doors/grpc/wire.h"

namespace ecsm::server {

// One Check or Watch. It owns itself, and lives until each of its events has fired.
class Health::Probe {
 public:
  // This and Report need the lock.
  Probe(Health& health, grpc::ServerCompletionQueue& queue, bool watch)
      : health_(health), queue_(queue), watch_(watch) {
    health.probes_.insert(this);
    context_.AsyncNotifyWhenDone(closed_.tag());
    if (watch) {
      health.service_.RequestWatch(&context_, &request_, &writer_, &queue, &queue, begun_.tag());
    } else {
      health.service_.RequestCheck(&context_, &request_, &responder_, &queue, &queue, begun_.tag());
    }
  }

  // Sends the status, unless the caller has it already.
  void Report() {
    const Status status = !known_            ? Response::SERVICE_UNKNOWN
                          : health_.serving_ ? Response::SERVING
                                             : Response::NOT_SERVING;
    if (!open_ || sending_ || status == reported_) return;
    reported_ = status;
    Response response;
    response.set_status(status);
    const grpc::Slice bytes = Serialize(response);
    sending_ = true;
    if (watch_) return writer_.Write({&bytes, 1}, sent_.tag());
    open_ = false;
    responder_.Finish({&bytes, 1}, grpc::Status::OK, sent_.tag());
  }

 private:
  using Response = grpc::health::v1::HealthCheckResponse;
  using Status = Response::ServingStatus;

  void OnBegun(bool ok) {
    const std::lock_guard lock(health_.mu_);
    if (!ok) return Leave();  // The server has stopped, and closed_ will not fire.
    new Probe(health_, queue_, watch_);
    begun_fired_ = true;
    if (closed_fired_) return Leave();

    grpc::health::v1::HealthCheckRequest request;
    const absl::Status parsed = Parse(View(Flatten(request_)), request, "request");
    request_.Clear();
    if (!parsed.ok()) return Refuse(parsed);
    known_ = request.service().empty() || std::ranges::count(health_.services_, request.service());
    if (!known_ && !watch_) return Refuse(absl::NotFoundError("service: not served here"));
    open_ = true;
    Report();
  }

  void Refuse(const absl::Status& status) {
    sending_ = true;
    if (watch_) return writer_.Finish(ToGrpc(status), sent_.tag());
    responder_.FinishWithError(ToGrpc(status), sent_.tag());
  }

  void OnSent(bool /*ok*/) {
    const std::lock_guard lock(health_.mu_);
    sending_ = false;
    closed_fired_ ? Leave() : Report();
  }

  void OnClosed(bool /*ok*/) {
    const std::lock_guard lock(health_.mu_);
    closed_fired_ = true;
    open_ = false;
    if (begun_fired_ && !sending_) Leave();
  }

  void Leave() {
    health_.probes_.erase(this);
    if (health_.probes_.empty()) health_.none_left_.notify_all();
    delete this;
  }

  Health& health_;
  grpc::ServerCompletionQueue& queue_;
  const bool watch_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
  grpc::ServerAsyncWriter<grpc::ByteBuffer> writer_{&context_};
  EventOf<Probe, &Probe::OnBegun> begun_{this};
  EventOf<Probe, &Probe::OnSent> sent_{this};
  EventOf<Probe, &Probe::OnClosed> closed_{this};

  std::optional<Status> reported_;
  bool known_ = false;
  bool open_ = false;  // It may be sent a status.
  bool sending_ = false;
  bool begun_fired_ = false;
  bool closed_fired_ = false;
};

void Health::Listen(grpc::ServerCompletionQueue& queue) {
  const std::lock_guard lock(mu_);
  for (const bool watch : {false, true}) new Probe(*this, queue, watch);
}

void Health::ReportNotServing() {
  const std::lock_guard lock(mu_);
  serving_ = false;
  for (Probe* probe : probes_) probe->Report();
}

void Health::AwaitLastCall() {
  std::unique_lock lock(mu_);
  none_left_.wait(lock, [this] { return probes_.empty(); });
}

}  // namespace ecsm::server
