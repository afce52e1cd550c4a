#include "support/files.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxTextFileBytes = 4 << 20;

absl::Status Cannot(const char* verb, const fs::path& path) {
  const int cause = errno;
  return absl::ErrnoToStatus(cause, absl::StrCat("cannot ", verb, " ", path.string()));
}

absl::Status Sync(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return Cannot("open", path);
  const absl::Cleanup closer = [=] { close(descriptor); };
  return fsync(descriptor) == 0 ? absl::OkStatus() : Cannot("write", path);
}

absl::Status SyncFolderOf(const fs::path& path) { return Sync(fs::absolute(path).parent_path()); }

}  // namespace

absl::StatusOr<SecretString> ReadTextFile(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return Cannot("read", path);
  const absl::Cleanup closer = [=] { close(descriptor); };

  SecretString contents;
  size_t size = 0;
  while (true) {
    if (size > kMaxTextFileBytes) {
      return absl::InvalidArgumentError(absl::StrCat(path.string(), " is larger than 4 MiB"));
    }
    if (size == contents.Reveal().size()) {
      SecretString larger;
      larger.Reveal().resize(2 * size + 4096);
      contents.Reveal().copy(larger.Reveal().data(), size);
      contents = std::move(larger);
    }
    std::string& text = contents.Reveal();
    const ssize_t count = read(descriptor, text.data() + size, text.size() - size);
    if (count < 0) return Cannot("read", path);
    if (count == 0) break;
    size += count;
  }
  contents.Reveal().resize(size);
  if (contents.Reveal().find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat(path.string(), " is UTF-16 or binary; save it as UTF-8 text"));
  }
  return contents;
}

absl::Status MakePrivateFolder(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) {
    fs::permissions(path, fs::perms::owner_all, error);
    ECSM_RETURN_IF_ERROR(Sync(path / ".."));
  }
  return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot make ", path.string()));
}

absl::StatusOr<PendingFile> PendingFile::Start(const fs::path& target, std::string_view contents) {
  const fs::path folder = fs::absolute(target).parent_path();
  PendingFile file(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), target);
  if (file.descriptor_ < 0) ECSM_RETURN_IF_ERROR(file.UseNamedDraft());
  if (!WriteAll(file.descriptor_, contents)) return Cannot("write", target);
  return file;
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      draft_(std::exchange(other.draft_, {})),
      target_(std::move(other.target_)) {}

PendingFile::~PendingFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

absl::Status PendingFile::UseNamedDraft() {
  if (!draft_.empty()) return absl::OkStatus();
  std::string draft = target_.string() + ".XXXXXX";
  const int named = mkostemp(draft.data(), O_CLOEXEC);
  if (named < 0) return Cannot("write", target_);
  draft_ = draft;
  const int nameless = std::exchange(descriptor_, named);
  if (nameless < 0) return absl::OkStatus();
  const absl::Cleanup closer = [=] { close(nameless); };
  for (off_t offset = 0;;) {
    const ssize_t count = sendfile(named, nameless, &offset, size_t{1} << 30);
    if (count <= 0) return count == 0 ? absl::OkStatus() : Cannot("write", target_);
  }
}

absl::Status PendingFile::CommitAsNew() {
  if (fsync(descriptor_) != 0) return Cannot("write", target_);
  const std::string self = absl::StrCat("/proc/self/fd/", descriptor_);
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, target_.c_str(), AT_SYMLINK_FOLLOW) == 0) {
    return SyncFolderOf(target_);
  }
  if (errno == EEXIST) return Cannot("write", target_);

  // Some file systems have no hard links, and some of those cannot rename without replacing.
  ECSM_RETURN_IF_ERROR(UseNamedDraft());
  if (fsync(descriptor_) != 0) return Cannot("write", target_);
  if (renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, target_.c_str(), RENAME_NOREPLACE) != 0) {
    const int claim = open(target_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (claim < 0 || close(claim) != 0 || rename(draft_.c_str(), target_.c_str()) != 0) {
      return Cannot("write", target_);
    }
  }
  draft_.clear();
  return SyncFolderOf(target_);
}

absl::Status PendingFile::CommitAsReplacement() {
  ECSM_RETURN_IF_ERROR(UseNamedDraft());
  struct stat old{};
  if (stat(target_.c_str(), &old) != 0 || fchown(descriptor_, old.st_uid, old.st_gid) != 0 ||
      fchmod(descriptor_, old.st_mode) != 0 || fsync(descriptor_) != 0) {
    return Cannot("replace", target_);
  }
  if (rename(draft_.c_str(), target_.c_str()) != 0) return Cannot("replace", target_);
  draft_.clear();
  return SyncFolderOf(target_);
}

bool WriteAll(int descriptor, std::string_view& bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace ecsm::server
