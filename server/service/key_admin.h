// Reading and changing stored keys, for every door: permissions, limits and audit.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "access/caller.h"
#include "keys/keyring.h"
#include "service/capabilities.h"
#include "service/fair_queue.h"
#include "service/requests.h"

namespace ecsm::server {

// The fields are those of key_service.proto, and curves and purposes have its numbers.

struct CreateKeyRequest {
  std::string name;
  int curve = 0;
  int purpose = 0;
  bool publish = false;
  std::string request_id = {};
};

struct ImportKeyRequest {
  std::string name;
  SentKey private_key;  // Its bytes must stay until the answer.
  int purpose = 0;
  bool publish = false;
  std::string request_id = {};
};

struct RotateKeyRequest {
  std::string name;
  bool promote = false;
  std::string request_id = {};
};

// A change that takes at most a version.
struct ChangeKeyRequest {
  std::string name;
  uint32_t version = 0;
  std::string request_id = {};
};

struct PageRequest {
  std::string prefix;  // For a history, the whole name.
  uint32_t page_size = 0;
  std::string page_token = {};
};

struct ChangedKey {
  SharedKey key;         // After a deletion or a purge it may have no versions.
  uint32_t version = 0;  // The one that was made or changed.
};

// No method blocks. Each checks the key's name, then the caller's permission, and only then waits
// for one of this object's threads. It calls `done` exactly once, on any thread, perhaps before it
// returns. Work whose `wanted` has turned false is dropped, up to the moment of its commit.
class KeyAdmin {
 public:
  using Wanted = std::function<bool()>;
  template <typename Result>
  using Done = std::function<void(absl::StatusOr<Result>)>;

  // `flush_audit` runs before each change is answered. The destructor answers all that wait.
  KeyAdmin(const Capabilities& capabilities, Keyring& keyring, std::function<void()> flush_audit);

  void GetKey(const Caller& caller, std::string name, Wanted wanted, Done<SharedKey> done);
  void ListKeys(const Caller& caller, PageRequest request, Wanted wanted, Done<KeyPage> done);

  void CreateKey(const Caller& caller, CreateKeyRequest request, Wanted wanted,
                 Done<ChangedKey> done);
  void ImportKey(const Caller& caller, ImportKeyRequest request, Wanted wanted,
                 Done<ChangedKey> done);
  void RotateKey(const Caller& caller, RotateKeyRequest request, Wanted wanted,
                 Done<ChangedKey> done);
  void PromoteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                  Done<ChangedKey> done);
  void DisableKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                  Done<ChangedKey> done);
  void EnableKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                 Done<ChangedKey> done);
  void DeleteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                 Done<ChangedKey> done);
  void PublishKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                  Done<ChangedKey> done);
  void UnpublishKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                    Done<ChangedKey> done);

 private:
  struct Step;
  // Changes the key, and returns the version that it was about.
  using Edit = std::function<absl::StatusOr<uint32_t>(StoredKey&)>;

  template <typename Result>
  static void Post(FairQueue& queue, const std::string& line, Wanted wanted, Done<Result> done,
                   std::function<absl::StatusOr<Result>()> work);
  void Change(const Caller& caller, ChangeKeyRequest request, std::vector<Step> steps, Edit edit,
              Wanted wanted, Done<ChangedKey> done);
  void ChangeState(const Caller& caller, ChangeKeyRequest request, Action action,
                   absl::Status (StoredKey::*change)(uint32_t), Wanted wanted,
                   Done<ChangedKey> done);

  const Capabilities& capabilities_;
  Keyring& keyring_;
  const std::function<void()> flush_audit_;
  FairQueue reads_;
  FairQueue changes_;
};

}  // namespace ecsm::server
