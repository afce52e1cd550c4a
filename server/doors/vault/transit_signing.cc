#include "doors/vault/transit_signing.h"

#include <openssl/ec.h>
#include <openssl/err.h>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "doors/vault/transit_answers.h"
#include "support/openssl.h"
#include "support/refusal.h"

namespace ecsm::server {
namespace {

bool IsDerSignature(std::string_view signature) {
  const uint8_t* next = AsBytes(signature).data();
  const Owned<ECDSA_SIG, ECDSA_SIG_free> parsed(
      d2i_ECDSA_SIG(nullptr, &next, static_cast<long>(signature.size())));
  ERR_clear_error();
  return parsed && next == AsBytes(signature).data() + signature.size();
}

}  // namespace

class TransitSigning::Item final : public Pending {
 public:
  // `piece` is null for a request that is no batch.
  Item(TransitSigning& whole, Piece* piece, size_t index)
      : Pending(whole.call_), whole_(whole), piece_(piece), fields_(whole.request_.Item(index)) {
    const TransitRequest& asked = whole.request_;
    if (absl::Status read = ReadTransitInput(fields_, verifies(), asked.jws, read_); !read.ok()) {
      request = std::move(read);
      return;
    }
    using enum SignatureInput::Form;
    const SignatureInput input{
        asked.prehashed ? kDigest : kMessage, read_.input, static_cast<int>(asked.hash),
        static_cast<int>(asked.jws ? SignatureFormat::kRaw : SignatureFormat::kDer)};
    if (verifies()) {
      request = VerifyRequest{KeyRef{whole.route_.name, read_.version}, input, read_.signature};
    } else {
      request = SignRequest{KeyRef{whole.route_.name, asked.key_version}, input};
    }
  }

  const absl::Status& status() const { return status_; }
  bool reached_key() const { return reached_key_; }
  // Whether any other item would have failed as this one did, whatever version it named.
  bool failed_for_all() const {
    return !reached_key_ && OperationOf(request) &&
           !absl::StrContains(status_.message(), " version ");
  }

  // Without the braces.
  void AppendResult(std::string& text) const {
    if (verifies()) {
      text += valid_ ? R"("valid":true)" : R"("valid":false)";
      return;
    }
    absl::StrAppend(&text, R"("key_version":)", version_);
    if (!status_.ok()) return;
    const absl::string_view bytes = Absl(AsText(signature_.view()));
    absl::StrAppend(
        &text, R"(,"signature":"vault:v)", version_, ":",
        whole_.request_.jws ? absl::WebSafeBase64Escape(bytes) : absl::Base64Escape(bytes), "\"");
  }

  void AppendBatchResult(std::string& text) const {
    text += '{';
    AppendResult(text);
    if (!status_.ok()) absl::StrAppend(&text, R"(,"error":)", JsonString(VaultMessage(status_)));
    const JsonField* reference = JsonObject::Find(fields_, "reference");
    absl::StrAppend(&text, R"(,"reference":)",
                    reference == nullptr ? "\"\"" : JsonString(reference->text), "},");
  }

 private:
  bool verifies() const { return whole_.route_.action == VaultAction::kVerify; }

  // Vault's defaults of SHA-256 and ASN.1 mean nothing on Ed25519.
  absl::Status KeyFound(Curve curve) override {
    reached_key_ = true;
    if (curve == Curve::kEd25519) {
      if (!whole_.request_.suits_ed25519) {
        return absl::InvalidArgumentError(
            "an ed25519 key takes the whole input, without prehashed, hash_algorithm or "
            "signature_context");
      }
      SignatureInput& input = verifies() ? std::get<VerifyRequest>(request).input
                                         : std::get<SignRequest>(request).input;
      input.hash = input.format = 0;
    }
    return absl::OkStatus();
  }

  void Finished(const Outcome& outcome) override {
    if (const Answer* answer = std::get_if<Answer>(&outcome)) {
      Take(*answer);
    } else {
      status_ = std::get<absl::Status>(outcome);
    }
    piece_ != nullptr ? piece_->OneFinished() : whole_.FinishSingle();
  }

  void Take(const Answer& answer) {
    version_ = answer.key_version;
    if (!verifies()) {
      signature_ = std::get<SignOp>(answer.op).signature;
      return;
    }
    const VerifyOp& verified = std::get<VerifyOp>(answer.op);
    valid_ = verified.valid;
    if (!valid_ && verified.format == SignatureFormat::kDer && !IsDerSignature(read_.signature)) {
      status_ = BadField("signature", "is not ASN.1; was it made with marshaling_algorithm=jws?");
    }
  }

  TransitSigning& whole_;
  Piece* const piece_;
  const std::span<JsonField> fields_;
  TransitInput read_;

  bool reached_key_ = false;
  absl::Status status_;
  uint32_t version_ = 0;
  decltype(SignOp::signature) signature_;
  bool valid_ = false;
};

class TransitSigning::Items final : public Piece {
 public:
  Items(TransitSigning& whole, size_t first, size_t count)
      : results_(whole.results_[first / kPieceOperations]), items_(count) {
    operations_.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      operations_.push_back(&items_[i].emplace(whole, this, first + i));
    }
  }

 private:
  void Close() override {
    constexpr size_t kUsualResultBytes = 160;
    results_.text.reserve(items_.size() * kUsualResultBytes);
    for (const std::optional<Item>& item : items_) {
      item->AppendBatchResult(results_.text);
      results_.reached_key |= item->reached_key();
      if (item->failed_for_all()) results_.key_fault.Update(item->status());
    }
  }

  Results& results_;
  std::vector<std::optional<Item>> items_;
};

TransitSigning::TransitSigning(const VaultRoute& route, TransitRequest request, Call& call,
                               Done done)
    : route_(route), request_(std::move(request)), call_(call), done_(std::move(done)) {}

TransitSigning::~TransitSigning() = default;

Pending* TransitSigning::Start(const Service& service) {
  if (!request_.is_batch) {
    single_ = std::make_unique<Item>(*this, nullptr, 0);
    return single_.get();
  }
  results_.resize(PiecesFor(request_.item_count()));
  Batch::Start(service, call_, request_.item_count());
  return nullptr;
}

void TransitSigning::FinishSingle() {
  const Done done = done_;
  if (!single_->status().ok()) return done(single_->status());
  std::string data = "{";
  single_->AppendResult(data);
  data += '}';
  done(VaultSuccess(data, request_.warnings));
}

std::unique_ptr<Batch::Piece> TransitSigning::Open(size_t first, size_t count) {
  return std::make_unique<Items>(*this, first, count);
}

void TransitSigning::Finished() {
  const Done done = done_;
  // A key that is missing or forbidden refuses the request as a whole.
  if (std::ranges::none_of(results_, &Results::reached_key)) {
    for (const Results& piece : results_) {
      if (!piece.key_fault.ok()) return done(piece.key_fault);
    }
  }
  std::string data = R"({"batch_results":[)";
  data.reserve(results_.size() * results_.front().text.capacity());
  for (Results& piece : results_) data += std::exchange(piece.text, {});
  data.back() = ']';
  data += '}';
  done(VaultSuccess(data, request_.warnings));
}

}  // namespace ecsm::server
