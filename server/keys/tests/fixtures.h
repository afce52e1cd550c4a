// Keys and stores for tests.
#pragma once

#include "ecsm/engine.h"
#include "keys/key_store.h"
#include "support/status_macros.h"
#include "support/testing.h"

namespace ecsm::server {

inline const Engine& TestEngine() {
  static const Engine engine;
  return engine;
}

inline KeyPair NewPair(Curve curve = Curve::kP256) {
  GenerateKeyOp op;
  TestEngine().Run(curve, op);
  return {std::move(op.private_key.value()), op.public_key.value()};
}

inline absl::Status CreateSigningKey(StoredKey& key) {
  return key.Create(Purpose::kSign, NewPair(), 1'800'000'000);
}
inline absl::Status Rotate(StoredKey& key) { return key.AddVersion(NewPair(), 1'800'000'001); }
inline absl::Status Disable(StoredKey& key) { return key.Disable(0); }

inline KeyChange ChangeOf(std::string_view name, std::function<absl::Status(StoredKey&)> edit) {
  KeyChange change;
  change.name = name;
  change.edit = [edit = std::move(edit)](KeyTransaction&,
                                         StoredKey& key) -> absl::StatusOr<uint32_t> {
    ECSM_RETURN_IF_ERROR(edit(key));
    return key.last_number;
  };
  return change;
}

class WithKeyStore : public testing::Test {
 protected:
  KeyStore::Opened Reopen() { return KeyStore::Open(TestEngine(), location_, absl::Minutes(1)); }
  absl::StatusOr<Committed> Update(std::string_view name,
                                   std::function<absl::Status(StoredKey&)> edit) {
    return keys_->Apply(ChangeOf(name, std::move(edit)));
  }
  void Sql(const std::string& sql, SqlArguments arguments = {}) {
    ASSERT_SUCCESS(keys_->store().database().Connect().value()->Execute(sql, arguments));
  }

  TempFolder folder_;
  StoreLocation location_ = {folder_ / "data", "", ""};
  std::unique_ptr<KeyStore> keys_ = Reopen().value();
};

}  // namespace ecsm::server
