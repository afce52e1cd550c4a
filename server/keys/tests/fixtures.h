// Keys and stores for tests.
#pragma once

#include "ecsm/engine.h"
#include "keys/key_store.h"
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

class WithKeyStore : public testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<KeyStore>> Reopen() {
    return KeyStore::Open(TestEngine(), location_);
  }
  void Sql(const std::string& sql, std::initializer_list<SqlArgument> arguments = {}) {
    ASSERT_SUCCESS(ConnectToSqlite(location_.DatabaseFile()).value()->Execute(sql, arguments));
  }

  TempFolder folder_;
  StoreLocation location_ = {folder_ / "data", "", ""};
  std::unique_ptr<KeyStore> keys_ = Reopen().value();
};

}  // namespace ecsm::server
