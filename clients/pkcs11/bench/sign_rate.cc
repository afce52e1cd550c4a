// pkcs11-bench MODULE PIN LABEL DIGEST_BYTES THREADS SECONDS: prints the signatures a second that
// threads with a session each get from any PKCS#11 module.
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "host.h"

int main(int argc, char** argv) {
  using namespace ecsm::pkcs11;
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  Expect(argc == 7, "reading MODULE PIN LABEL DIGEST_BYTES THREADS SECONDS");
  const Host host(argv[1]);
  const CK_SESSION_HANDLE own = host.Open();
  host.LogIn(own, argv[2]);
  const CK_OBJECT_HANDLE key = host.Find(own, CKO_PRIVATE_KEY, argv[3]);
  const std::string digest(std::stoul(argv[4]), 'd');
  host.Verify(own, CKM_ECDSA, host.Find(own, CKO_PUBLIC_KEY, argv[3]), digest,
              host.Sign(own, CKM_ECDSA, key, digest));

  std::atomic<long> total = 0;
  const Clock::time_point start = Clock::now();
  const auto end = start + Seconds(std::stod(argv[6]));
  std::vector<std::jthread> threads(std::stoul(argv[5]));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const CK_SESSION_HANDLE session = host.Open();
      long made = 0;
      for (; Clock::now() < end; ++made) host.Sign(session, CKM_ECDSA, key, digest);
      total += made;
    });
  }
  threads.clear();
  printf("%.0f\n", total / Seconds(Clock::now() - start).count());
  ECSM_EXPECT_OK(host->C_Finalize(nullptr));
}
