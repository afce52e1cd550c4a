// A setting that follows its files while the server runs.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "access/token.h"
#include "support/files.h"
#include "support/lock.h"

namespace ecsm::server {

// Compares contents, not times, so it also follows the swapped symbolic links of Kubernetes.
template <typename Value>
class Reloading {
 public:
  using Parse = std::function<absl::StatusOr<Value>(std::span<const SecretString> contents)>;

  Reloading(std::vector<std::filesystem::path> files, Parse parse)
      : files_(std::move(files)), parse_(std::move(parse)) {}

  // Null until a Reload has succeeded. Any thread may ask.
  std::shared_ptr<const Value> current() const {
    const ReaderLock lock(mu_);
    return current_;
  }

  // Rises after each new value is in place. Cheap enough to ask for every operation.
  uint64_t generation() const { return generation_; }

  // For one thread only. Gives nothing if the files are as they were the last time. After an error
  // the old value stays.
  std::optional<absl::Status> Reload() {
    std::vector<SecretString> contents;
    std::vector<Digest> digests;
    absl::Status status;
    for (const std::filesystem::path& file : files_) {
      absl::StatusOr<SecretString> text = ReadTextFile(file);
      status.Update(text.status());
      if (!text.ok()) continue;
      digests.push_back(Sha256(text->Reveal()));
      contents.push_back(*std::move(text));
    }
    if (digests == last_digests_ && status == last_read_) return std::nullopt;
    last_digests_ = std::move(digests);
    last_read_ = status;
    if (!status.ok()) return status;

    absl::StatusOr<Value> value = parse_(contents);
    if (!value.ok()) return value.status();
    auto fresh = std::make_shared<const Value>(*std::move(value));
    const Lock lock(mu_);
    current_.swap(fresh);
    ++generation_;
    return absl::OkStatus();
  }

 private:
  const std::vector<std::filesystem::path> files_;
  const Parse parse_;
  std::vector<Digest> last_digests_;
  absl::Status last_read_;
  std::atomic<uint64_t> generation_ = 0;
  mutable absl::Mutex mu_;
  std::shared_ptr<const Value> current_ ABSL_GUARDED_BY(mu_);
};

}  // namespace ecsm::server
