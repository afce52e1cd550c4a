// The embedded database as a file. SQLite goes on writing to one that was removed or overwritten,
// so this watches for both.
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "store/sqlite_connection.h"
#include "support/files.h"
#include "support/lock.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

namespace fs = std::filesystem;
using SqliteMode = SqliteConnection::Mode;

constexpr absl::Duration kWipePatience = absl::Seconds(2);
// A file up to this size is rebuilt within a few tenths of a second.
constexpr off_t kQuickToRebuild = 16 << 20;

std::optional<struct stat> Look(const fs::path& file) {
  struct stat found{};
  return stat(file.c_str(), &found) == 0 ? std::optional(found) : std::nullopt;
}

bool IsSameFile(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

fs::path LogOf(const fs::path& file) { return file.string() + "-wal"; }

bool HasContents(const fs::path& file) {
  const auto found = Look(file);
  return found && found->st_size > 0;
}

// From the first 100 bytes of the main file, as sqlite.org/fileformat2.html lays them out. Only
// checkpoints change them, and those only ever move them forward.
struct FileHeader {
  // Through SQLite's own descriptor: closing one of ours would drop the process's locks.
  static FileHeader Of(const SqliteConnection& connection) {
    sqlite3_file* file = nullptr;
    sqlite3_file_control(connection.handle(), "main", SQLITE_FCNTL_FILE_POINTER,
                         static_cast<void*>(&file));
    std::array<uint8_t, 100> bytes{};
    file->pMethods->xRead(file, bytes.data(), bytes.size(), 0);
    const auto number_at = [&bytes](size_t offset) {
      uint32_t number = 0;
      for (size_t i = 0; i < 4; ++i) number = number << 8 | bytes[offset + i];
      return number;
    };
    return {bytes[18] == 2, number_at(60), number_at(68)};
  }

  bool CanFollow(const FileHeader& earlier) const {
    return (has_log || !earlier.has_log) && revision >= earlier.revision &&
           (store == earlier.store || earlier.store == 0);
  }

  bool has_log = false;
  uint32_t revision = 0;
  uint32_t store = 0;
};

class ReadOnlyFile final : public Database {
 public:
  ReadOnlyFile(fs::path file, const struct stat& found)
      : file_(std::move(file)), found_(found), in_use_(Look(LogOf(file_)).has_value()) {}

  // Where there is no log, an ordinary reader would leave one behind.
  Connected Connect() override {
    return SqliteConnection::Open(file_, in_use_ ? SqliteMode::kReadOnly : SqliteMode::kFrozen);
  }

  absl::Status CheckInPlace() override {
    const auto now = Look(file_);
    if (in_use_ || (now && now->st_mtim.tv_sec == found_.st_mtim.tv_sec &&
                    now->st_mtim.tv_nsec == found_.st_mtim.tv_nsec)) {
      return absl::OkStatus();
    }
    return absl::FailedPreconditionError("a server started while the store was read; try again");
  }

 private:
  const fs::path file_;
  const struct stat found_;
  const bool in_use_;
};

class WritableFile final : public Database {
 public:
  WritableFile(fs::path file, const struct stat& found)
      : file_(std::move(file)), log_(LogOf(file_)), found_(found) {}

  Connected Connect() override { return Open(); }

  Connected ConnectAlone() override {
    {
      const Lock lock(mu_);
      anchor_.reset();
      log_found_.reset();
    }
    SqliteConnection::Opened alone = SqliteConnection::Open(file_, SqliteMode::kAlone);
    if (!absl::IsUnavailable(alone.status())) return alone;
    return absl::AbortedError(
        "key store: it has an older format, and another process has it open; stop the older ecsmd "
        "first, or it would go on using keys that have changed");
  }

  absl::Status CheckInPlace() override {
    const Lock lock(mu_);
    return Check();
  }

  absl::StatusOr<bool> Wipe(Pace pace) override {
    // First, since each rebuilding adds a copy of the whole store to a log that a reader holds.
    ECSM_RETURN_IF_ERROR(AwaitEmptyLog());
    // secure_delete wipes a row where it is now, but not the copies left when pages were split.
    const auto found = Look(file_);
    const bool rebuilds = pace == Pace::kBackground ? absl::Now() >= next_rebuilding_
                                                    : found && found->st_size <= kQuickToRebuild;
    if (!rebuilds) return false;
    ECSM_RETURN_IF_ERROR(Rebuild());
    ECSM_RETURN_IF_ERROR(AwaitEmptyLog());
    return true;
  }

  // With an empty log the main file is the whole store, for whoever moves or copies it.
  void Tidy() override {
    if (HasContents(log_)) EmptyLog();
  }

 private:
  // The log's index needs room on the disk. Without it, the keys can still be read.
  SqliteConnection::Opened Open() const {
    SqliteConnection::Opened opened = SqliteConnection::Open(file_, SqliteMode::kShared);
    if (!absl::IsResourceExhausted(opened.status()) || HasContents(log_)) return opened;
    return SqliteConnection::Open(file_, SqliteMode::kFrozen);
  }

  absl::Status Lost(const fs::path& file, const char* how) const {
    return absl::FailedPreconditionError(absl::StrCat("key store: ", file.string(), how));
  }

  absl::Status Check() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (!broken_.ok()) return broken_;
    const auto now = Look(file_);
    if (!now) {
      Checkpoint();  // So that no log is left to be applied to whichever file comes next.
      return Lost(file_, " was removed while in use; put it back, or restore a backup and restart");
    }
    if (!IsSameFile(*now, found_)) return Abandon();
    if (!anchor_ || !anchor_->StillOpen()) {
      ECSM_ASSIGN_OR_RETURN(anchor_, Open());
      sqlite3_busy_timeout(anchor_->handle(), 0);
    }
    const FileHeader header = FileHeader::Of(*anchor_);
    if (!header.CanFollow(header_)) return Abandon();
    header_ = header;
    return CheckLog();
  }

  absl::Status CheckLog() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (!log_found_) {
      // A read attaches the anchor to the log, which then stays for as long as the anchor does.
      if (header_.has_log && anchor_->StillOpen() && anchor_->HasTable("").ok()) {
        log_found_ = Look(log_);
      }
    } else if (const auto now = Look(log_); !now || !IsSameFile(*now, *log_found_)) {
      Checkpoint();
      broken_ = Lost(log_, " was removed while in use; restart the server");
    }
    return broken_;
  }

  // The log belongs to the file that was here before, and would corrupt this one.
  absl::Status Abandon() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (anchor_) {
      sqlite3_db_config(anchor_->handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    }
    if (const auto log = Look(log_); log && log_found_ && IsSameFile(*log, *log_found_)) {
      std::error_code ignored;
      if (log->st_size > 0) fs::rename(log_, log_.string() + ".replaced", ignored);
      fs::remove(log_, ignored);
      fs::remove(file_.string() + "-shm", ignored);
    }
    broken_ = Lost(file_, " was replaced while in use; restart the server");
    return broken_;
  }

  bool Checkpoint() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return anchor_ &&
           sqlite3_wal_checkpoint_v2(anchor_->handle(), nullptr, SQLITE_CHECKPOINT_TRUNCATE,
                                     nullptr, nullptr) == SQLITE_OK;
  }

  bool EmptyLog() {
    const Lock lock(mu_);
    return Check().ok() && Checkpoint() && Check().ok();
  }

  absl::Status AwaitEmptyLog() {
    const absl::Time deadline = absl::Now() + kWipePatience;
    while (!EmptyLog()) {
      if (absl::Now() > deadline) {
        return absl::UnavailableError("SQLite's log cannot be emptied yet, as during a backup");
      }
      absl::SleepFor(absl::Milliseconds(5));
    }
    return absl::OkStatus();
  }

  // It holds up changes, so in the background it takes at most a hundredth of the time.
  absl::Status Rebuild() {
    ECSM_RETURN_IF_ERROR(CheckInPlace());
    const absl::Time start = absl::Now();
    ECSM_ASSIGN_OR_RETURN(const std::unique_ptr<SqliteConnection> connection, Open());
    absl::Status rebuilt = connection->Vacuum(file_.parent_path());
    next_rebuilding_ = start + 100 * (absl::Now() - start);
    return rebuilt;
  }

  const fs::path file_;
  const fs::path log_;
  const struct stat found_;
  absl::Time next_rebuilding_;

  absl::Mutex mu_;
  // The last connection to close, and so the only one that could write the log back on closing.
  std::unique_ptr<SqliteConnection> anchor_ ABSL_GUARDED_BY(mu_);
  FileHeader header_ ABSL_GUARDED_BY(mu_);
  std::optional<struct stat> log_found_ ABSL_GUARDED_BY(mu_);
  absl::Status broken_ ABSL_GUARDED_BY(mu_);  // For good.
};

absl::Status CheckWritable(const fs::path& path) {
  if (eaccess(path.c_str(), W_OK) == 0) return absl::OkStatus();
  const int cause = errno;
  return absl::FailedPreconditionError(absl::StrCat(
      "key store: ", path.string(), " is read-only: ", std::generic_category().message(cause)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const fs::path& file, FileUse use) {
  if (use == FileUse::kCreate && !Look(file)) {
    ECSM_RETURN_IF_ERROR(CheckWritable(fs::absolute(file).parent_path()));
    ECSM_ASSIGN_OR_RETURN(PendingFile empty, PendingFile::Start(file));
    absl::Status made = empty.CommitAsNew();
    if (!made.ok() && !absl::IsAlreadyExists(made)) return made;
  }
  // SQLite keeps the log beside the file that a link leads to.
  std::error_code error;
  fs::path real = fs::canonical(file, error);
  const auto found = Look(real);
  if (!found) return absl::ErrnoToStatus(error ? error.value() : ENOENT, file.string());
  if (use == FileUse::kRead) return std::make_unique<ReadOnlyFile>(std::move(real), *found);
  ECSM_RETURN_IF_ERROR(CheckWritable(real.parent_path()));
  ECSM_RETURN_IF_ERROR(CheckWritable(real));
  return std::make_unique<WritableFile>(std::move(real), *found);
}

}  // namespace ecsm::server
