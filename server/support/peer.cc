// Asks the kernel for a peer's user: SO_PEERCRED on a Unix socket, sock_diag(7) on loopback TCP.
#include "support/peer.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <fstream>

#include "absl/strings/str_cat.h"

namespace ecsm::server {
namespace {

// Nothing if our user namespace maps every user, as the first one does.
std::optional<uid_t> UnmappedUser() {
  uint64_t inside = 0;
  uint64_t outside = 0;
  uint64_t count = 0;
  std::ifstream("/proc/self/uid_map") >> inside >> outside >> count;
  if (count == UINT32_MAX) return std::nullopt;
  uid_t overflow = 0;
  return std::ifstream("/proc/sys/kernel/overflowuid") >> overflow ? overflow : 65534;
}

// The kernel's record of the socket whose own end is `from` and whose other end is `to`.
std::optional<inet_diag_msg> LookUpSocket(int netlink, uint32_t sequence, const SocketAddress& from,
                                          const SocketAddress& to) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, sequence, 0};
  request.body.sdiag_family = from.family();
  request.body.sdiag_protocol = IPPROTO_TCP;
  request.body.idiag_states = ~0U;
  inet_diag_sockid& id = request.body.id;
  id.idiag_sport = htons(from.port());
  id.idiag_dport = htons(to.port());
  std::memcpy(id.idiag_src, from.ip().data(), from.ip().size());
  std::memcpy(id.idiag_dst, to.ip().data(), to.ip().size());
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  if (send(netlink, &request, sizeof request, 0) < 0) return std::nullopt;

  // The kernel has answered by the time that send returns. Attributes past the record are cut off.
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  sockaddr_nl sender{};
  ssize_t size = 0;
  do {
    socklen_t sender_size = sizeof sender;
    size = recvfrom(netlink, &answer, sizeof answer, MSG_DONTWAIT,
                    reinterpret_cast<sockaddr*>(&sender), &sender_size);
  } while (size >= 0 && (sender.nl_pid != 0 || answer.header.nlmsg_seq != sequence));
  if (size != sizeof answer || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return std::nullopt;
  return answer.body;
}

bool StillConnected(int fd) {
  tcp_info info{};
  socklen_t size = sizeof info;
  return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         (info.tcpi_state == TCP_ESTABLISHED || info.tcpi_state == TCP_CLOSE_WAIT);
}

}  // namespace

bool Peer::IsOwner() const { return user && (*user == 0 || *user == geteuid()); }

std::string PeerAddress(int fd, const SocketAddress& other_end) {
  if (other_end.family() == AF_UNIX) {  // The client's end has no name, or one of its choosing.
    const SocketAddress ours = SocketAddress::OfOurEnd(fd).value_or(SocketAddress());
    return absl::StrCat("unix:", reinterpret_cast<const sockaddr_un&>(ours.storage).sun_path);
  }
  std::array<char, INET6_ADDRSTRLEN> ip{};
  inet_ntop(other_end.family(), other_end.ip().data(), ip.data(), ip.size());
  return other_end.family() == AF_INET
             ? absl::StrCat("ipv4:", ip.data(), ":", other_end.port())
             : absl::StrCat("ipv6:%5B", ip.data(), "%5D:", other_end.port());
}

UserFinder::UserFinder()
    : netlink_(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)),
      unmapped_user_(UnmappedUser()) {}

std::optional<uid_t> UserFinder::Find(int fd) {
  // On a socket of another kind, SO_PEERCRED succeeds with the user -1.
  ucred credentials{};
  socklen_t size = sizeof credentials;
  const bool told = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0 &&
                    credentials.uid != static_cast<uid_t>(-1);
  const std::optional<uid_t> user = told ? credentials.uid : FindOverTcp(fd);
  return user == unmapped_user_ ? std::nullopt : user;
}

std::optional<uid_t> UserFinder::FindOverTcp(int fd) {
  const std::optional<SocketAddress> ours = SocketAddress::OfOurEnd(fd);
  const std::optional<SocketAddress> theirs = SocketAddress::OfOtherEnd(fd);
  if (!ours || !theirs || theirs->ip().empty() || !theirs->IsLoopback()) return std::nullopt;
  const std::optional<inet_diag_msg> found =
      LookUpSocket(netlink_.get(), ++sequence_, *theirs, *ours);
  // A socket that its program has closed has no inode, and may show the user 0.
  if (!found || found->idiag_inode == 0) return std::nullopt;
  // The look-up falls back on a listener at that port, and also finds a newcomer that is still
  // connecting from it. The FIN_WAIT states are those of a client that has only stopped sending.
  const int state = found->idiag_state;
  if (state != TCP_ESTABLISHED && state != TCP_FIN_WAIT1 && state != TCP_FIN_WAIT2) {
    return std::nullopt;
  }
  // Nobody else can complete a connection between these two ends while ours lasts. So if it has
  // lasted until after the look-up, the socket that was found is its other end.
  if (!StillConnected(fd)) return std::nullopt;
  return found->idiag_uid;
}

}  // namespace ecsm::server
