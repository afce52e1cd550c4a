// The rules that every door gets by going through the service.
#include <deque>

#include "service/tests/fixture.h"

namespace ecsm::server {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kScalar(32, '\x01');

SentKey Sent(Curve curve) { return {static_cast<int>(curve), SentKey::Form::kBare, kScalar}; }

TEST_F(ServiceTest, ADenialIsTheSameWhateverTheKeyOrTheRestOfTheRequest) {
  Create("a", Curve::kP256);
  SetPolicy(Entry("app", "app", "grants: {keys: other, operations: sign}"));
  SignRequest broken = SignWith("a");
  broken.input.hash = 99;
  const absl::Status of_existing = Ask("app", SignWith("a")).status;
  EXPECT_ERROR(of_existing, kPermissionDenied, "`sign`");
  EXPECT_EQ(Ask("app", broken).status, of_existing);
  EXPECT_ERROR(Ask("app", SignWith("missing")).status, kPermissionDenied, "`sign`");
  EXPECT_ERROR(Ask("app", SignRequest{Sent(Curve::kP256), kHello}).status, kPermissionDenied, "");
  EXPECT_EQ(keyring_->loads(), 0U);
}

TEST_F(ServiceTest, PinningAStrategyAndSeeingTimingsNeedTheirOwnPermissions) {
  SetPolicy(Entry("app", "app", "allow: generate_key"));
  const GenerateRequest plain = {static_cast<int>(Curve::kP256)};
  const GenerateRequest pinned = {plain.curve, {.strategy = 1}};
  EXPECT_ERROR(Ask("app", pinned).status, kPermissionDenied, "pin_strategy");
  EXPECT_SUCCESS(Ask("admin", pinned).status);
  const Seen blind = Ask("app", plain);
  EXPECT_SUCCESS(blind.status);
  EXPECT_EQ(blind.report.batch_size, 0);
  EXPECT_EQ(blind.report.computed, Nanos(0));
  EXPECT_EQ(Ask("admin", plain).report.batch_size, 1);
}

TEST_F(ServiceTest, ACallInProgressIsHeldToTheNewestPolicyAndAuditedUnderIt) {
  Create("a", Curve::kP256);
  const std::string may_sign = "grants: {keys: a, operations: sign}";
  SetPolicy(Entry("before", "app", may_sign));
  Call call = CallBy("app");
  SetPolicy(Entry("after", "app", may_sign));
  EXPECT_SUCCESS(Ask(call, SignWith("a")).status);
  EXPECT_THAT(AuditText(), HasSubstr(R"("event":"use","operation":"sign","identity":"after")"));
  EXPECT_THAT(AuditText(), Not(HasSubstr("before")));
  SetPolicy("");
  EXPECT_ERROR(Ask(call, SignWith("a")).status, kUnauthenticated, "not known");
}

TEST_F(ServiceTest, EveryDeterministicSignatureIsCheckedBeforeRelease) {
  Create("ecdsa", Curve::kP256);
  Create("eddsa", Curve::kEd25519);
  SignRequest request = SignWith("ecdsa");
  EXPECT_FALSE(Ask("admin", request).checked_before_release);
  request.deterministic = true;
  EXPECT_TRUE(Ask("admin", request).checked_before_release);
  EXPECT_TRUE(Ask("admin", SignWith("eddsa")).checked_before_release);
  EXPECT_TRUE(Ask("admin", request).checked_against_public_key);
  for (const Curve curve : {Curve::kP256, Curve::kEd25519}) {
    request.key = Sent(curve);
    EXPECT_TRUE(Ask("admin", request).checked_before_release) << Info(curve).name;
  }
}

TEST_F(ServiceTest, OnlySecp256k1HasLowSByDefault) {
  const auto count_high = [this](Curve curve, std::optional<bool> low_s) {
    int high = 0;
    for (char message = 0; message < 64; ++message) {
      const SignatureInput input = {SignatureInput::Form::kMessage,
                                    {&message, 1},
                                    0,
                                    static_cast<int>(SignatureFormat::kRaw)};
      const Seen seen = Ask("admin", SignRequest{Sent(curve), input, true, low_s});
      high += static_cast<uint8_t>(seen.signature.at(32)) >> 7;
    }
    return high;
  };
  EXPECT_EQ(count_high(Curve::kSecp256k1, std::nullopt), 0);
  EXPECT_GT(count_high(Curve::kSecp256k1, false), 0);
  EXPECT_GT(count_high(Curve::kP256, std::nullopt), 0);
  EXPECT_EQ(count_high(Curve::kP256, true), 0);
}

TEST_F(ServiceTest, ARefusalCarriesItsFieldForTheDoor) {
  const std::string long_message(kMaxMessageBytes + 1, 'x');
  const auto field_of = [this](SentKey key, SignatureInput input) {
    return FieldFaultOf(Ask("admin", SignRequest{key, input}).status).value_or(FieldFault()).field;
  };
  using enum SignatureInput::Form;
  const SentKey key = Sent(Curve::kP256);
  EXPECT_EQ(field_of(key, {}), "input");
  EXPECT_EQ(field_of(key, {kMessage, long_message}), "message");
  EXPECT_EQ(field_of(key, {kDigest, "short"}), "digest");
  EXPECT_EQ(field_of(key, {kMessage, "", static_cast<int>(Hash::kSha1)}), "hash");
  EXPECT_EQ(field_of(key, {kMessage, "", 0, -1}), "format");
  EXPECT_EQ(field_of(Sent(Curve::kEd25519), {kDigest, kScalar}), "digest");
  EXPECT_EQ(field_of(Sent(Curve::kP192), kHello), "private_key.curve");
  EXPECT_EQ(field_of({0, SentKey::Form::kPem, "rubbish"}, kHello), "private_key.pem");
}

TEST_F(ServiceTest, VerifyTriesEachEnabledVersionAndNamesTheOneThatHolds) {
  Create("a", Curve::kP256);
  const std::string signature = Ask("admin", SignWith("a")).signature;
  Change(&KeyAdmin::RotateKey, RotateKeyRequest{"a", /*promote=*/true});
  const VerifyRequest request = {KeyRef{"a"}, kHello, signature};
  const Seen holds = Ask("admin", request);
  EXPECT_TRUE(holds.valid);
  EXPECT_EQ(holds.key_version, 1U);
  Change(&KeyAdmin::DisableKey, ChangeKeyRequest{"a", 1});
  const Seen fails = Ask("admin", request);
  EXPECT_SUCCESS(fails.status);
  EXPECT_FALSE(fails.valid);
  EXPECT_EQ(fails.key_version, 0U);
}

TEST_F(ServiceTest, OperationsThatComeTogetherKeepTheirOwnCallersKeysAndErrors) {
  for (const char* name : {"a", "b"}) Create(name, Curve::kP256);
  Change(&KeyAdmin::RotateKey, RotateKeyRequest{"b", /*promote=*/true});
  for (const char* name : {"a", "b"}) ASSERT_SUCCESS(Ask("admin", SignWith(name)).status);
  SetPolicy(Entry("app", "app", "grants: {keys: b, operations: sign}"));
  Call admin = CallBy("admin");
  Call app = CallBy("app");
  std::deque<Awaited> operations;
  const std::vector<Pending*> together = {
      &operations.emplace_back(admin, SignWith("a")), &operations.emplace_back(app, SignWith("a")),
      &operations.emplace_back(app, SignWith("b")),
      &operations.emplace_back(app, SignRequest{KeyRef{"b", 1}, kHello}),
      &operations.emplace_back(admin, absl::DataLossError("the door's own"))};
  service_.Run(together);
  EXPECT_EQ(operations[0].Get().key_version, 1U);
  EXPECT_ERROR(operations[1].Get().status, kPermissionDenied, "\"a\"");
  EXPECT_EQ(operations[2].Get().key_version, 2U);
  EXPECT_EQ(operations[3].Get().key_version, 1U);
  EXPECT_ERROR(operations[4].Get().status, kDataLoss, "the door's own");
}

TEST_F(ServiceTest, NothingIsReadOrComputedForACallThatHasEnded) {
  Create("a", Curve::kP256);
  cancellation_.cancelled = true;
  EXPECT_ERROR(Ask("admin", SignWith("a")).status, kCancelled, "");
  EXPECT_ERROR(Ask("admin", SignRequest{Sent(Curve::kP256), kHello}).status, kCancelled, "");
  EXPECT_EQ(keyring_->loads(), 0U);
}

}  // namespace
}  // namespace ecsm::server
