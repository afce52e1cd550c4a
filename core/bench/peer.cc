#include "peer.h"

#include <absl/strings/str_cat.h>
#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>

namespace ecsm::bench {
namespace {

PeerBytes ToPeer(ByteView bytes) { return {bytes.data(), bytes.size()}; }

// A peer's task over the material, run once through.
class PeerTask {
 public:
  // With `spoiled`, each signature is paired with the next case's data.
  PeerTask(const PeerPlugin& peer, Operation operation, std::shared_ptr<const Material> material,
           bool spoiled = false)
      : peer_(peer),
        material_(std::move(material)),
        curve_(Info(material_->curve()).name),
        operation_(Name(operation)),
        task_(nullptr, peer.release) {
    for (size_t i = 0; i < cases_.size(); ++i) {
      cases_[i] = {.private_key = ToPeer(material_->private_key(i).Reveal()),
                   .public_key = ToPeer(material_->public_key(i).point()),
                   .other_public_key = ToPeer(material_->other_public_key(i).point()),
                   .data = ToPeer(material_->data(spoiled ? (i + 1) % cases_.size() : i).bytes),
                   .signature = ToPeer(material_->raw_signature(i))};
    }
    job_ = {curve_.c_str(), operation_.c_str(), cases_.data(), cases_.size()};
    task_.reset(peer.prepare(&job_));
    for (size_t i = 0; offered() && i < cases_.size(); i += peer.batch) RunNext();
  }

  bool offered() const { return task_ != nullptr; }

  void RunNext() {
    peer_.run(task_.get(), next_);
    next_ = (next_ + peer_.batch) % cases_.size();
  }

  ByteView Result(size_t i) const {
    const PeerBytes result = peer_.result(task_.get(), i);
    return {result.data, result.size};
  }

 private:
  const PeerPlugin& peer_;
  std::shared_ptr<const Material> material_;
  std::string curve_;
  std::string operation_;
  std::array<PeerCase, Material::kCases> cases_{};
  PeerJob job_{};
  std::unique_ptr<void, void (*)(void*)> task_;
  size_t next_ = 0;
};

bool IsKeyPair(const Engine& engine, Curve curve, ByteView pair) {
  const size_t width = Info(curve).order_bytes;
  if (pair.size() < width) return false;
  const Result<PrivateKey> key = PrivateKey::Parse(curve, pair.first(width));
  return key && std::ranges::equal(engine.DerivePublicKey(*key)->point(), pair.subspan(width));
}

bool IsSharedSecret(const Engine& engine, const Material& material, size_t i, ByteView secret) {
  EcdhOp op;
  material.Fill(i, op);
  engine.Run(material.curve(), op);
  return op.status.ok() && std::ranges::equal(op.shared_secret.Reveal(), secret);
}

bool IsSignature(const Engine& engine, const Material& material, size_t i, ByteView signature) {
  VerifyOp op;
  material.Fill(i, op);
  op.format = SignatureFormat::kRaw;
  op.signature = signature;
  engine.Run(material.curve(), op);
  return op.valid;
}

bool Agrees(const PeerPlugin& peer, Operation operation,
            const std::shared_ptr<const Material>& material, const PeerTask& task) {
  const Engine engine;
  const auto all = [](const PeerTask& results, const auto& is_right) {
    for (size_t i = 0; i < Material::kCases; ++i) {
      if (!is_right(i, results.Result(i))) return false;
    }
    return true;
  };
  const auto verdict_is = [](uint8_t verdict) {
    return [=](size_t, ByteView result) { return result.size() == 1 && result[0] == verdict; };
  };
  switch (operation) {
    case Operation::kGenerateKey:
      return all(task, [&](size_t, ByteView r) { return IsKeyPair(engine, material->curve(), r); });
    case Operation::kEcdh:
      return all(task, std::bind_front(IsSharedSecret, engine, std::cref(*material)));
    case Operation::kSign:
      return all(task, std::bind_front(IsSignature, engine, std::cref(*material)));
    case Operation::kVerify:
      return all(task, verdict_is(1)) &&
             all(PeerTask(peer, operation, material, /*spoiled=*/true), verdict_is(0));
  }
  return false;
}

}  // namespace

const PeerPlugin& LoadPlugin(const std::string& path) {
  // Absolute, or dlopen would look for a bare name on the library path.
  void* const library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* const plugin = library == nullptr ? nullptr : dlsym(library, "ecsm_peer");
  if (plugin == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only the main thread loads libraries.
    throw std::invalid_argument(std::string("--peers: ") + dlerror());
  }
  return *static_cast<const PeerPlugin*>(plugin);
}

std::optional<Contender> PeerContender(const PeerPlugin& peer, Operation operation,
                                       const std::shared_ptr<const Material>& material) {
  const auto task = std::make_shared<PeerTask>(peer, operation, material);
  if (!task->offered()) return std::nullopt;
  if (!Agrees(peer, operation, material, *task)) {
    throw std::runtime_error(absl::StrCat(peer.name, " and ecsm disagree on ",
                                          std::string(Info(material->curve()).name), " ",
                                          std::string(Name(operation))));
  }
  return Contender{.library = peer.name,
                   .batch = static_cast<int>(peer.batch),
                   .call = Timed([task] { task->RunNext(); })};
}

}  // namespace ecsm::bench
