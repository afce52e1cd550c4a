// The helper's standard input is a socket that carries one packet each way:
//   to it     the HsmRequest, the PinCaution, and the input
//   from it   an absl::StatusCode, and the output or the error's message
#include "hsm/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "hsm/token.h"
#include "hsm/wrapping.h"
#include "support/core_dumps.h"
#include "support/descriptor.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr std::string_view kHelperName = "ecsm-hsm-helper";
constexpr absl::Duration kTimeToAnswer = absl::Seconds(20);
constexpr absl::Duration kTimeToLogOut = absl::Seconds(2);
constexpr size_t kMaxPacket = 4096;

// A packet that is lost shows at the other end.
void SendPacket(int socket, std::string_view head, std::string_view body) {
  std::array<iovec, 2> parts = {{{const_cast<char*>(head.data()), head.size()},
                                 {const_cast<char*>(body.data()), body.size()}}};
  msghdr packet = {};
  packet.msg_iov = parts.data();
  packet.msg_iovlen = parts.size();
  sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT);
}

// Empty if the other end has gone, and nothing if it stays silent.
std::optional<SecretString> ReceivePacket(int socket, absl::Duration patience) {
  const absl::Time deadline = absl::Now() + patience;
  for (pollfd wait = {socket, POLLIN, 0}; wait.revents == 0;) {
    const int64_t left = absl::ToInt64Milliseconds(deadline - absl::Now());
    if (left <= 0) return std::nullopt;
    poll(&wait, 1, static_cast<int>(left));
  }
  SecretString packet;
  packet.Reveal().resize(kMaxPacket);
  const ssize_t size = recv(socket, packet.Reveal().data(), kMaxPacket, 0);
  packet.Reveal().resize(size < 0 ? 0 : size);
  return packet;
}

absl::StatusOr<pid_t> StartHelper(const KeyUri& uri, Descriptor socket) {
  std::string name(kHelperName);
  std::string argument = uri.text;
  const std::array<char*, 3> arguments = {name.data(), argument.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  pid_t helper = 0;
  int error = posix_spawn_file_actions_adddup2(&actions, socket.get(), STDIN_FILENO);
  // This very program, even if an upgrade has replaced its file.
  if (error == 0) {
    error = posix_spawn(&helper, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
  }
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot start a process for the module");
  return helper;
}

absl::StatusOr<SecretString> Answer(Token& token, std::string_view packet) {
  ECSM_RETURN_IF_ERROR(token.Open(static_cast<PinCaution>(packet[1])));
  const auto request = static_cast<HsmRequest>(packet[0]);
  if (request == HsmRequest::kFindKey) return SecretString();
  return (request == HsmRequest::kWrap ? WrapWith : UnwrapWith)(token, packet.substr(2));
}

bool ServeOneRequest(std::string_view uri_text) {
  const absl::StatusOr<KeyUri> uri = KeyUri::Parse(uri_text);
  const std::optional<SecretString> packet = ReceivePacket(STDIN_FILENO, kTimeToAnswer);
  if (!uri.ok() || !packet || packet->Reveal().size() < 2) return false;
  // Helpers that share a PIN file take turns, so each sees whether the last login failed. SoftHSM2
  // also loses its token if two processes log in at once. Without the lock it is still worth a try.
  const Descriptor turn(open(uri->pin_file.c_str(), O_RDONLY | O_CLOEXEC));
  if (turn) flock(turn.get(), LOCK_EX);
  Token token(*uri);
  const absl::StatusOr<SecretString> answer = Answer(token, packet->Reveal());
  SendPacket(STDIN_FILENO, std::string(1, static_cast<char>(answer.status().code())),
             answer.ok() ? std::string_view(answer->Reveal()) : Std(answer.status().message()));
  return true;
}

}  // namespace

absl::StatusOr<SecretString> AskHsmHelper(const KeyUri& uri, PinCaution caution, HsmRequest request,
                                          std::string_view input) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot start a process for the module");
  }
  const Descriptor socket(ends[0]);
  ECSM_ASSIGN_OR_RETURN(const pid_t helper, StartHelper(uri, Descriptor(ends[1])));
  SendPacket(socket.get(), std::string{static_cast<char>(request), static_cast<char>(caution)},
             input.substr(0, kMaxPacket));
  std::optional<SecretString> packet = ReceivePacket(socket.get(), kTimeToAnswer);
  if (packet) ReceivePacket(socket.get(), kTimeToLogOut);
  kill(helper, SIGKILL);
  waitpid(helper, nullptr, 0);

  if (!packet) {
    return absl::UnavailableError("the module gave no answer in " +
                                  absl::FormatDuration(kTimeToAnswer));
  }
  std::string& bytes = packet->Reveal();
  if (bytes.empty()) return absl::UnavailableError("the module crashed");
  const auto code = static_cast<absl::StatusCode>(bytes.front());
  bytes.erase(0, 1);
  if (code != absl::StatusCode::kOk) return absl::Status(code, bytes);
  return *std::move(packet);
}

void ServeIfHsmHelper(int argc, char** argv) {
  if (argc != 2 || argv[0] != kHelperName) return;
  ForbidCoreDumps();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Without the handlers that a module may have left for `exit`.
  _exit(ServeOneRequest(argv[1]) ? 0 : 1);
}

}  // namespace ecsm::server
