// pkcs11-stress MODULE PIN SIGNING_KEY ECDH_KEY: uses a module from many threads while it forks.
// Each signature is of its own message and is verified, so answers that cross are noticed.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "host.h"

namespace ecsm::pkcs11 {
namespace {

constexpr int kThreads = 8;
constexpr int kRounds = 25;
constexpr int kChildren = 12;

struct Names {
  std::string pin, signing_key, ecdh_key;
};

void SignAndVerify(const Host& host, CK_SESSION_HANDLE session, const Names& names,
                   const std::string& message) {
  const CK_OBJECT_HANDLE private_key = host.Find(session, CKO_PRIVATE_KEY, names.signing_key);
  const CK_OBJECT_HANDLE public_key = host.Find(session, CKO_PUBLIC_KEY, names.signing_key);
  host.Verify(session, CKM_ECDSA_SHA256, public_key, message,
              host.Sign(session, CKM_ECDSA_SHA256, private_key, message));
}

std::string Read(const Host& host, CK_SESSION_HANDLE session, CK_OBJECT_HANDLE object,
                 CK_ATTRIBUTE_TYPE type) {
  std::string bytes(256, '\0');
  CK_ATTRIBUTE attribute{type, bytes.data(), bytes.size()};
  ECSM_EXPECT_OK(host->C_GetAttributeValue(session, object, &attribute, 1));
  return bytes.substr(0, attribute.ulValueLen);
}

std::string DeriveWithItself(const Host& host, CK_SESSION_HANDLE session, const Names& names) {
  const CK_OBJECT_HANDLE key = host.Find(session, CKO_PRIVATE_KEY, names.ecdh_key);
  std::string point = Read(host, session, key, CKA_EC_POINT);
  CK_ECDH1_DERIVE_PARAMS parameters{CKD_NULL, 0, nullptr, point.size(), Host::Bytes(point)};
  CK_MECHANISM mechanism{CKM_ECDH1_DERIVE, &parameters, sizeof parameters};
  CK_OBJECT_HANDLE secret = 0;
  ECSM_EXPECT_OK(host->C_DeriveKey(session, &mechanism, key, nullptr, 0, &secret));
  return Read(host, session, secret, CKA_VALUE);
}

// Half of the children initialize again, as the standard asks, and half just go on.
void RunChild(Host& host, CK_SESSION_HANDLE session, const Names& names, int number) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    if (number % 2 == 0) {
      clearenv();  // As nginx does.
      host.Initialize();
      session = host.Open();
      host.LogIn(session, names.pin);
    }
    SignAndVerify(host, session, names, "child " + std::to_string(number));
    _exit(0);
  }
  int status = -1;
  Expect(child > 0 && waitpid(child, &status, 0) == child && status == 0, "a child");
}

void UseAndFork(Host& host, const Names& names) {
  const CK_SESSION_HANDLE own = host.Open();
  host.LogIn(own, names.pin);
  const std::string secret = DeriveWithItself(host, own, names);
  std::atomic<bool> forking = true;
  std::vector<std::jthread> threads(kThreads);
  for (int number = 0; number < kThreads; ++number) {
    threads[number] = std::jthread([&, number] {
      for (int round = 0; round < kRounds || forking; ++round) {
        const CK_SESSION_HANDLE session = host.Open();
        SignAndVerify(host, session, names, std::to_string(round * kThreads + number));
        Expect(DeriveWithItself(host, session, names) == secret, "deriving the same secret");
        ECSM_EXPECT_OK(host->C_CloseSession(session));
      }
    });
  }
#ifdef __SANITIZE_ADDRESS__
  // GCC's AddressSanitizer does not lock its allocator for a fork, so a child can inherit a held
  // lock and hang. Here the threads end first.
  forking = false;
  threads.clear();
#endif
  for (int number = 0; number < kChildren; ++number) RunChild(host, own, names, number);
  forking = false;
}

// The standard forbids both, but a host that does it gets errors and no crash.
void ShareASessionAndFinalize(const Host& host, const Names& names) {
  const CK_SESSION_HANDLE session = host.Open();
  const CK_OBJECT_HANDLE key = host.Find(session, CKO_PRIVATE_KEY, names.signing_key);
  std::atomic<int> made = 0;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      CK_MECHANISM mechanism{CKM_ECDSA, nullptr, 0};
      std::array<CK_BYTE, 144> bytes{};
      while (host->C_SignInit(session, &mechanism, key) != CKR_CRYPTOKI_NOT_INITIALIZED) {
        CK_ULONG size = bytes.size();
        if (host->C_Sign(session, bytes.data(), 32, bytes.data(), &size) != CKR_OK) continue;
        ++made;
        made.notify_one();
      }
    });
  }
  for (int seen = 0; seen < kRounds; seen = made) made.wait(seen);
  ECSM_EXPECT_OK(host->C_Finalize(nullptr));
}

}  // namespace
}  // namespace ecsm::pkcs11

int main(int argc, char** argv) {
  using namespace ecsm::pkcs11;
  Expect(argc == 5, "reading MODULE PIN SIGNING_KEY ECDH_KEY");
  Host host(argv[1]);
  const Names names{argv[2], argv[3], argv[4]};
  UseAndFork(host, names);
  ShareASessionAndFinalize(host, names);
}
