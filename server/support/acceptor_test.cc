// Addresses, peers and the acceptor, on real sockets.
#include "support/acceptor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <deque>

#include "support/testing.h"

namespace ecsm::server {
namespace {

constexpr uid_t kStranger = 4242;
constexpr int kPatienceMs = 30'000;

SocketAddress Resolved(const Address& address) { return address.Resolve().value().front(); }

Descriptor Bound(const Address& address) {
  const SocketAddress where = Resolved(address);
  Descriptor fd(socket(where.family(), SOCK_STREAM, 0));
  const int on = 1;
  setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  EXPECT_EQ(bind(fd.get(), where.get(), where.size), 0) << address.ToString();
  return fd;
}

Descriptor Connect(const Address& to, const std::optional<Address>& from = std::nullopt) {
  const SocketAddress where = Resolved(to);
  Descriptor fd = from ? Bound(*from) : Descriptor(socket(where.family(), SOCK_STREAM, 0));
  EXPECT_EQ(connect(fd.get(), where.get(), where.size), 0) << to.ToString();
  return fd;
}

int PortOf(const Descriptor& fd) { return SocketAddress::OfOurEnd(fd.get())->port(); }

bool Ended(const Descriptor& fd, int patience_ms) {
  pollfd watched = {fd.get(), POLLRDHUP, 0};
  return poll(&watched, 1, patience_ms) == 1;
}

void Reset(Descriptor fd) {
  const linger none = {1, 0};
  setsockopt(fd.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

bool HasIpv6() { return Acceptor::Bind({{"::1", 0}}).ok(); }

// An acceptor whose connections the test takes one by one.
class Listening {
 public:
  struct Accepted {
    Descriptor fd;
    Peer peer;
  };

  explicit Listening(Acceptor::Options options)
      : acceptor_(Acceptor::Bind(std::move(options)).value()) {
    acceptor_->Start([this](int fd, const Peer& peer) {
      const Lock lock(mu_);
      accepted_.push_back({Descriptor(fd), peer});
    });
  }

  Acceptor* operator->() { return acceptor_.get(); }

  Accepted Next() {
    const Lock lock(mu_);
    mu_.Await(
        absl::Condition(+[](std::deque<Accepted>* all) { return !all->empty(); }, &accepted_));
    Accepted next = std::move(accepted_.front());
    accepted_.pop_front();
    return next;
  }

 private:
  absl::Mutex mu_;
  std::deque<Accepted> accepted_ ABSL_GUARDED_BY(mu_);
  std::unique_ptr<Acceptor> acceptor_;
};

TEST(Address, ReadsUnixPaths) {
  EXPECT_EQ(Address::Parse("unix:/run/e.sock")->ToString(), "unix:/run/e.sock");
  EXPECT_EQ(Address::Parse("unix:///run/e.sock")->path, "/run/e.sock");
  EXPECT_TRUE(Address::Parse("unix:e.sock")->IsLoopback());
  EXPECT_ERROR(Address::Parse("unix:"), kInvalidArgument, "needs a path");
  EXPECT_SUCCESS(Address::Parse("unix:" + std::string(107, 'a')));
  EXPECT_ERROR(Address::Parse("unix:" + std::string(108, 'a')), kInvalidArgument, "108 bytes");
}

TEST(Acceptor, ReplacesOnlyAStaleSocketFileAndRemovesItsOwn) {
  const TempFolder folder;
  const Address address{"", 0, folder / "s"};
  Bound(address);
  {
    Listening listening({address, 8, true});
    const Descriptor client = Connect(address);
    const Peer peer = listening.Next().peer;
    EXPECT_EQ(peer.address, address.ToString());
    EXPECT_EQ(peer.user, geteuid());
    EXPECT_EQ(std::filesystem::status(address.path).permissions(), std::filesystem::perms{0666});
    EXPECT_ERROR(Acceptor::Bind({address}), kUnavailable, "already in use");
    EXPECT_TRUE(std::filesystem::exists(address.path));
  }
  EXPECT_FALSE(std::filesystem::exists(address.path));
  WriteFile(address.path, "notes");
  EXPECT_ERROR(Acceptor::Bind({address}), kUnavailable, "no socket");
  EXPECT_EQ(ReadFile(address.path), "notes");
}

TEST(Acceptor, DoesNotShareAPort) {
  Listening first(Acceptor::Options{{"127.0.0.1", 0}});
  EXPECT_ERROR(Acceptor::Bind({first->address()}), kUnavailable,
               "cannot listen on " + first->address().ToString() + ": Address already in use");
}

TEST(Acceptor, HandsOverSocketsWithoutDelay) {
  Listening listening({{"127.0.0.1", 0}, 8, true});
  const Descriptor client = Connect(listening->address());
  const Listening::Accepted accepted = listening.Next();
  int no_delay = 0;
  socklen_t size = sizeof no_delay;
  getsockopt(accepted.fd.get(), IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
  EXPECT_EQ(no_delay, 1);
  EXPECT_EQ(accepted.peer.address, "ipv4:127.0.0.1:" + std::to_string(PortOf(client)));
  EXPECT_TRUE(accepted.peer.IsOwner());
}

TEST(Acceptor, IdentifiesUsersOverIpv6AndMappedAddresses) {
  if (!HasIpv6()) GTEST_SKIP() << "this host has no IPv6 loopback";
  Listening listening({{"::", 0}, 8, true});
  for (const char* host : {"::1", "127.0.0.1", "::ffff:127.0.0.1"}) {
    const Descriptor client = Connect({host, listening->address().port});
    EXPECT_EQ(listening.Next().peer.user, geteuid()) << host;
  }
}

TEST(Acceptor, AtTheLimitShutsDownTheQuietestOfTheHeaviestSource) {
  Listening listening({{"127.0.0.1", 0}, 4});
  std::vector<Descriptor> clients;
  std::vector<Listening::Accepted> accepted;
  const auto join = [&](const char* from) {
    clients.push_back(Connect(listening->address(), Address{from, 0}));
    accepted.push_back(listening.Next());
  };
  for (const char* from : {"127.0.0.2", "127.0.0.3", "127.0.0.3", "127.0.0.3"}) join(from);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Several of the kernel's ticks.
  for (const int busy : {1, 3}) ASSERT_EQ(write(accepted[busy].fd.get(), "x", 1), 1);
  join("127.0.0.4");
  EXPECT_TRUE(Ended(clients[2], kPatienceMs));
  for (const int kept : {0, 1, 3, 4}) EXPECT_FALSE(Ended(clients[kept], 0)) << kept;
  EXPECT_EQ(listening->turned_away(), 1);
  EXPECT_EQ(listening->open_connections(), 4);
}

TEST(Acceptor, LeavesAloneWhateverTookTheNumberOfAClosedConnection) {
  Listening listening({{"127.0.0.1", 0}, 1});
  const Descriptor first = Connect(listening->address());
  const Listening::Accepted closed = listening.Next();
  int pair[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
  const Descriptor ours(pair[0]);
  const Descriptor theirs(pair[1]);
  ASSERT_GE(dup2(ours.get(), closed.fd.get()), 0);
  const Descriptor second = Connect(listening->address());
  const Listening::Accepted open = listening.Next();
  EXPECT_FALSE(Ended(theirs, 0));
  EXPECT_EQ(listening->turned_away(), 0);
  EXPECT_EQ(listening->open_connections(), 1);
}

TEST(Acceptor, MakesRoomWhenTheProcessHasNoDescriptorLeft) {
  Listening listening({{"127.0.0.1", 0}, 100});
  const Descriptor first = Connect(listening->address());
  Listening::Accepted displaced = listening.Next();
  const SocketAddress where = Resolved(listening->address());
  const Descriptor second(socket(AF_INET, SOCK_STREAM, 0));
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit low = {64, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  std::vector<Descriptor> filler;
  while (Descriptor one{dup(first.get())}) filler.push_back(std::move(one));
  EXPECT_EQ(connect(second.get(), where.get(), where.size), 0);
  EXPECT_TRUE(Ended(displaced.fd, kPatienceMs));
  displaced.fd = Descriptor();
  EXPECT_TRUE(listening.Next().fd);
  setrlimit(RLIMIT_NOFILE, &before);
}

// A connection whose user is looked up only when the test says so.
class PeerOverTcp : public testing::Test {
 protected:
  Listening listening_{{{"127.0.0.1", 0}}};
  Descriptor client_ = Connect(listening_->address(), Address{"127.0.0.1", 0});
  const Address from_{"127.0.0.1", PortOf(client_)};
  Descriptor accepted_ = listening_.Next().fd;
  UserFinder users_;
};

TEST_F(PeerOverTcp, IsKnownAfterItStopsSending) {
  shutdown(client_.get(), SHUT_WR);
  ASSERT_TRUE(Ended(accepted_, kPatienceMs));
  EXPECT_EQ(users_.Find(accepted_.get()), geteuid());
}

TEST_F(PeerOverTcp, IsNotRootAfterItCloses) {
  client_ = Descriptor();
  EXPECT_EQ(users_.Find(accepted_.get()), std::nullopt);
}

TEST_F(PeerOverTcp, IsNotTheListenerThatTookItsPort) {
  // In repair mode a socket vanishes without a word, so our end still looks connected.
  const int on = 1;
  if (setsockopt(client_.get(), IPPROTO_TCP, TCP_REPAIR, &on, sizeof on) != 0) {
    GTEST_SKIP() << "needs CAP_NET_ADMIN";
  }
  client_ = Descriptor();
  const Descriptor listener = Bound(from_);
  ASSERT_EQ(listen(listener.get(), 1), 0);
  EXPECT_EQ(users_.Find(accepted_.get()), std::nullopt);
}

TEST_F(PeerOverTcp, IsNotTheNextConnectionFromItsPort) {
  Reset(std::move(client_));
  ASSERT_TRUE(Ended(accepted_, kPatienceMs));
  const Descriptor next = Connect(listening_->address(), from_);
  EXPECT_EQ(users_.Find(accepted_.get()), std::nullopt);
  EXPECT_EQ(users_.Find(listening_.Next().fd.get()), geteuid());
}

TEST_F(PeerOverTcp, OfAnotherUserIsNoOwner) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  setfsuid(kStranger);
  const Descriptor stranger = Connect(listening_->address());
  setfsuid(0);
  const Peer peer{"", users_.Find(listening_.Next().fd.get())};
  EXPECT_EQ(peer.user, kStranger);
  EXPECT_FALSE(peer.IsOwner());
  EXPECT_FALSE(Peer{}.IsOwner());
}

TEST(PeerFromOutsideOurUserNamespace, IsUnknown) {
  int pair[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
  const Descriptor ours(pair[0]);
  const Descriptor theirs(pair[1]);
  const pid_t child = fork();
  if (child == 0) _exit(unshare(CLONE_NEWUSER) != 0 ? 2 : UserFinder().Find(ours.get()) ? 1 : 0);
  int status = 0;
  waitpid(child, &status, 0);
  if (WEXITSTATUS(status) == 2) GTEST_SKIP() << "user namespaces are not allowed here";
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace ecsm::server
