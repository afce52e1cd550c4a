#include "doors/http/probe.h"

#include <sys/time.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "support/descriptor.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

absl::Status ProbeOne(const SocketAddress& address, const std::string& path) {
  const Descriptor fd(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience = {2, 0};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(fd.get(), SOL_SOCKET, direction, &patience, sizeof patience);
  }
  const std::string request = absl::StrCat("GET ", path, " HTTP/1.0\r\n\r\n");
  std::string start(sizeof "HTTP/1.1 200" - 1, ' ');
  if (connect(fd.get(), address.get(), address.size) != 0 ||
      send(fd.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0 ||
      recv(fd.get(), start.data(), start.size(), MSG_WAITALL) < 0) {
    const bool late = errno == EAGAIN || errno == EINPROGRESS;
    return absl::UnavailableError(std::generic_category().message(late ? ETIMEDOUT : errno));
  }
  if (!start.starts_with("HTTP/1.")) return absl::UnavailableError("no answer in HTTP");
  if (start.ends_with(" 200")) return absl::OkStatus();
  return absl::UnavailableError("status" + absl::CHexEscape(start.substr(start.size() - 4)));
}

}  // namespace

absl::Status HttpProbe(const Address& address, const std::string& path) {
  const absl::StatusOr<std::vector<SocketAddress>> resolved = address.Resolve();
  absl::Status failure = resolved.status();
  for (const SocketAddress& one : resolved.value_or(std::vector<SocketAddress>())) {
    const absl::Status outcome = ProbeOne(one, path);
    if (outcome.ok()) return outcome;
    failure.Update(outcome);
  }
  return Prefixed(absl::StrCat("http://", address.ToString(), path, ": "), failure);
}

}  // namespace ecsm::server
