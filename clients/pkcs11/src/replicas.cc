#include "replicas.h"

#include <algorithm>
#include <thread>

#include "locks.h"
#include "log.h"

namespace ecsm::pkcs11 {
namespace {

constexpr Clock::duration kFirstPause = std::chrono::milliseconds(10);
constexpr Clock::duration kLongestPause = std::chrono::milliseconds(250);

// Too busy, stopping, or behind a proxy that cannot reach it.
bool SaysTryAgain(unsigned status) { return status == 429 || (status >= 502 && status <= 504); }

}  // namespace

Replicas::Replicas(const Config& config) : config_(config), idle_(config.urls.size()) {
  if (std::ranges::any_of(config.urls, &Url::tls)) tls_.emplace(config);
}

Response Replicas::Post(const Request& request, Deadline deadline) {
  const size_t count = config_.urls.size();
  std::string cause = "the timeout passed before the request was sent";
  for (Clock::duration pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    Deadline next_round = Deadline::max();
    const size_t first = preferred_;
    for (size_t tried = 0; tried < count && Clock::now() < deadline; ++tried) {
      const size_t replica = (first + tried) % count;
      std::string failure = config_.urls[replica].text + ": ";
      // A replica that is frozen leaves the others their part of the time.
      const Deadline now = Clock::now();
      const Deadline own = now + (deadline - now) / static_cast<int>(count - tried);
      try {
        Response response = PostTo(replica, request, own);
        if (!SaysTryAgain(response.status)) return response;
        failure += "status " + std::to_string(response.status) + " ";
        failure += server::Trimmed(response.body.Reveal()).substr(0, 500);
        next_round = std::min(next_round, Clock::now() + pause + response.retry_after);
      } catch (const NoAnswer& none) {
        failure += none.what();
        if (none.kind() != NoAnswer::Kind::kLasting) {
          next_round = std::min(next_round, Clock::now() + pause);
        }
      }
      if (failure != cause) Log(config_.log, failure);
      cause = std::move(failure);
      size_t expected = replica;
      preferred_.compare_exchange_strong(expected, (replica + 1) % count);
    }
    if (next_round >= deadline) throw Failure(CKR_DEVICE_ERROR, "gave up: " + cause);
    std::this_thread::sleep_until(next_round);
  }
}

Response Replicas::PostTo(size_t replica, const Request& request, Deadline deadline) {
  if (std::unique_ptr<Connection> idle = TakeIdle(replica)) {
    try {
      Response response = PostOver(std::move(idle), replica, request, deadline);
      // The connection's certificate may have expired. A new connection reads the files again.
      if (response.status != 401 || config_.client_cert.empty()) return response;
      CloseIdle(replica);
    } catch (const NoAnswer& none) {
      // A server closes idle connections, which is no fault. The others have been idle for longer.
      CloseIdle(replica);
      if (none.kind() == NoAnswer::Kind::kLate) throw;
    }
  }
  return PostOver(std::make_unique<Connection>(config_.urls[replica], tls_, deadline), replica,
                  request, deadline);
}

Response Replicas::PostOver(std::unique_ptr<Connection> connection, size_t replica,
                            const Request& request, Deadline deadline) {
  Response response = connection->Post(request, deadline);
  if (response.keep_alive) {
    const std::lock_guard lock(state_mutex);
    idle_[replica].push_back(std::move(connection));
  }
  return response;
}

std::unique_ptr<Connection> Replicas::TakeIdle(size_t replica) {
  const std::lock_guard lock(state_mutex);
  if (idle_[replica].empty()) return nullptr;
  std::unique_ptr<Connection> newest = std::move(idle_[replica].back());
  idle_[replica].pop_back();
  return newest;
}

void Replicas::CloseIdle(size_t replica) {
  const std::lock_guard lock(state_mutex);
  idle_[replica].clear();
}

void Replicas::AbandonConnections() {
  for (const Connections& connections : idle_) {
    for (const auto& connection : connections) connection->Abandon();
  }
}

}  // namespace ecsm::pkcs11
