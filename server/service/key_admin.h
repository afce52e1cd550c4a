// Reading and changing stored keys, for every door: permissions, limits and audit.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "access/caller.h"
#include "keys/keyring.h"
#include "keys/wrapped_import.h"
#include "service/capabilities.h"
#include "service/fair_queue.h"
#include "service/key_uses.h"
#include "service/requests.h"

namespace ecsm::server {

// The fields are those of key_service.proto, and curves and purposes have its numbers.

struct CreateKeyRequest {
  std::string name;
  int curve = 0;
  int purpose = 0;
  bool publish = false;
  std::string request_id = {};
  KeyDetails details = {};
};

struct ImportKeyRequest {
  std::string name;
  // The bytes of both must stay until the answer.
  std::optional<SentKey> private_key;
  std::optional<WrappedKey> wrapped_key;
  int purpose = 0;
  bool publish = false;
  std::string request_id = {};
  KeyDetails details = {};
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

struct SetKeyCertificateRequest {
  ChangeKeyRequest change;
  // The bytes of both must stay until the answer.
  std::vector<std::string_view> certificate_chain;
  std::string_view pem = {};
};

struct UpdateKeyRequest {
  ChangeKeyRequest change;
  std::optional<std::string> description;
  Labels labels;
  std::vector<std::string> remove_labels;
};

struct SetKeyScheduleRequest {
  ChangeKeyRequest change;
  std::optional<RotationSchedule> schedule;
};

struct PageRequest {
  std::string prefix;  // For a history, the whole name.
  uint32_t page_size = 0;
  std::string page_token = {};
  // Of ListKeys only.
  Labels labels = {};
  int64_t unused_for_seconds = 0;
  bool with_last_use = false;
};

struct ChangedKey {
  SharedKey key;         // After a deletion or a purge it may have no versions.
  uint32_t version = 0;  // The one that was made or changed.
};

// No method blocks. Each checks the key's name, then the caller's permission, and only then waits
// for one of this object's threads. It calls `done` exactly once, on any thread, perhaps before it
// returns. Work whose `wanted` has turned false is dropped, up to the moment of its commit.
//
// UNKNOWN means that a change is committed, but not confirmed by every server. A door must not turn
// it into an answer that clients retry by themselves.
class KeyAdmin {
 public:
  using Wanted = std::function<bool()>;
  template <typename Result>
  using Done = std::function<void(absl::StatusOr<Result>)>;

  // `flush_audit` runs before each change is answered. Changes that are committed when this is
  // destroyed are answered by the time that the keyring is.
  KeyAdmin(const Capabilities& capabilities, Keyring& keyring, KeyUses& uses,
           std::function<void()> flush_audit);

  void GetKey(const Caller& caller, std::string name, Wanted wanted, const Done<SharedKey>& done);
  void ListKeys(const Caller& caller, PageRequest request, Wanted wanted,
                const Done<KeyPage>& done);
  void ListDeletedKeys(const Caller& caller, PageRequest request, Wanted wanted,
                       const Done<KeyPage>& done);
  void GetKeyHistory(const Caller& caller, PageRequest request, Wanted wanted,
                     const Done<HistoryPage>& done);
  void GetKeyUsage(const Caller& caller, std::string name, Wanted wanted,
                   const Done<KeyUsage>& done);
  void GetWrappingKey(const Caller& caller, std::string name, Wanted wanted,
                      const Done<WrappingKey>& done);

  void CreateKey(const Caller& caller, CreateKeyRequest request, Wanted wanted,
                 const Done<ChangedKey>& done);
  void ImportKey(const Caller& caller, ImportKeyRequest request, Wanted wanted,
                 const Done<ChangedKey>& done);
  void RotateKey(const Caller& caller, RotateKeyRequest request, Wanted wanted,
                 const Done<ChangedKey>& done);
  void PromoteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                  const Done<ChangedKey>& done);
  void DisableKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                  const Done<ChangedKey>& done);
  void EnableKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                 const Done<ChangedKey>& done);
  void DeleteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                 const Done<ChangedKey>& done);
  void UndeleteKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                   const Done<ChangedKey>& done);
  void PurgeKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                const Done<ChangedKey>& done);
  void PublishKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                  const Done<ChangedKey>& done);
  void UnpublishKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                    const Done<ChangedKey>& done);
  void SetKeyCertificate(const Caller& caller, SetKeyCertificateRequest request, Wanted wanted,
                         const Done<ChangedKey>& done);
  void RemoveKeyCertificate(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                            const Done<ChangedKey>& done);

  void UpdateKey(const Caller& caller, UpdateKeyRequest request, Wanted wanted,
                 const Done<ChangedKey>& done);
  void ProtectKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                  const Done<ChangedKey>& done);
  void UnprotectKey(const Caller& caller, ChangeKeyRequest request, Wanted wanted,
                    const Done<ChangedKey>& done);
  void SetKeySchedule(const Caller& caller, SetKeyScheduleRequest request, Wanted wanted,
                      const Done<ChangedKey>& done);

 private:
  struct Step;
  struct Plan;
  // Checks the request's other fields. It runs once the caller is known to be allowed.
  using Planner = std::function<absl::StatusOr<Plan>()>;
  using VersionEdit = std::function<absl::Status(KeyTransaction&, StoredKey&, uint32_t version)>;

  static absl::Status Require(const Caller& caller, Action action, const std::string& name);
  static absl::Status NoLongerWanted();
  static absl::Status QueueIsFull();

  template <typename Result>
  static void Read(FairQueue& queue, const Caller& caller, Wanted wanted, const Done<Result>& done,
                   std::function<absl::StatusOr<Result>()> work);
  void List(KeyQuery::Which which, const Caller& caller, PageRequest request, Wanted wanted,
            const Done<KeyPage>& done);
  absl::Status AddLastUses(KeyPage& page, int64_t unused_for_seconds);

  absl::Status CheckMayGenerate(const StoredKey& key) const;
  absl::StatusOr<PrivateKey> ReadImported(const ImportKeyRequest& request) const;

  void Change(const Caller& caller, ChangeKeyRequest request, std::vector<Step> steps,
              Planner planner, Wanted wanted, const Done<ChangedKey>& done);
  void ChangeVersion(const Caller& caller, ChangeKeyRequest request, Step step, VersionEdit edit,
                     Wanted wanted, const Done<ChangedKey>& done);
  absl::StatusOr<Committed> Commit(const Caller& caller, const ChangeKeyRequest& request,
                                   const std::vector<Step>& steps, const Plan& plan,
                                   const Wanted& wanted);

  const Capabilities& capabilities_;
  Keyring& keyring_;
  KeyUses& uses_;
  const std::function<void()> flush_audit_;
  FairQueue reads_;
  FairQueue wrapping_keys_;  // They are slow to make.
  FairQueue changes_;
};

}  // namespace ecsm::server
