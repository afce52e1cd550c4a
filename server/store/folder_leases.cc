// Leases as byte-range locks on the store's folder, which any process there can list.
//
// Each server has a slot of 2^41 offsets. In the lower half it locks one range, which starts at the
// revision that it has confirmed and whose length is the time since boot at which the lease ends.
// In the upper half it locks one byte for each master key, at the first 40 bits of its id.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <limits>
#include <map>
#include <random>

#include "absl/strings/str_cat.h"
#include "store/leases.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr off_t kHalfSlot = off_t{1} << 40;
constexpr off_t kSlot = 2 * kHalfSlot;
constexpr off_t kSlots = (off_t{1} << 22) - 1;
constexpr absl::Duration kTick = absl::Milliseconds(10);
constexpr int kIdDigits = 10;

struct ByteRange {
  off_t start;
  off_t end;
};

absl::Duration SinceBoot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return absl::DurationFromTimespec(now);
}

class FolderLeases final : public Leases {
 public:
  explicit FolderLeases(int descriptor) : descriptor_(descriptor) {}
  ~FolderLeases() override { close(descriptor_); }

  absl::Status Hold(const Commit& confirmed, absl::Duration length,
                    const std::vector<std::string>& master_key_ids) override {
    if (!slot_) {
      ECSM_ASSIGN_OR_RETURN(slot_, Claim());
    }
    const off_t slot = *slot_;
    const off_t start = slot + confirmed.revision;
    const off_t end = start + (SinceBoot() + length) / kTick + 1;
    // Between these steps a reader sees the older revision, and no earlier end.
    ECSM_RETURN_IF_ERROR(Set(F_RDLCK, {start, end}));
    ECSM_RETURN_IF_ERROR(Set(F_UNLCK, {slot, start}));
    ECSM_RETURN_IF_ERROR(Set(F_UNLCK, {end, slot + kHalfSlot}));
    if (master_key_ids == master_key_ids_) return absl::OkStatus();

    ECSM_RETURN_IF_ERROR(Set(F_UNLCK, {slot + kHalfSlot, slot + kSlot}));
    for (const std::string& id : master_key_ids) {
      const off_t byte = slot + kHalfSlot + std::stoll(id.substr(0, kIdDigits), nullptr, 16);
      ECSM_RETURN_IF_ERROR(Set(F_RDLCK, {byte, byte + 1}));
    }
    master_key_ids_ = master_key_ids;
    return absl::OkStatus();
  }

  absl::Status Release() override {
    slot_.reset();
    master_key_ids_.clear();
    return Set(F_UNLCK, {0, kSlots * kSlot});
  }

  absl::StatusOr<std::vector<Lease>> Others() override {
    const absl::Duration now = SinceBoot();
    ECSM_ASSIGN_OR_RETURN(const std::vector<ByteRange> locks, LocksIn({0, kSlots * kSlot}));
    std::map<off_t, Lease> by_slot;
    for (const ByteRange& lock : locks) {
      const off_t slot = lock.start / kSlot;
      const off_t offset = lock.start % kSlot;
      const Lease none = {absl::StrCat("the server with process id ", slot),
                          std::numeric_limits<int64_t>::max(), absl::ZeroDuration()};
      Lease& lease = by_slot.try_emplace(slot, none).first->second;
      if (offset >= kHalfSlot) {
        lease.master_keys.push_back(absl::StrCat(absl::Hex(offset - kHalfSlot, absl::kZeroPad10)));
      } else {
        lease.confirmed = std::min<int64_t>(lease.confirmed, offset);
        lease.left = std::max(lease.left, (lock.end - lock.start) * kTick - now);
      }
    }
    std::vector<Lease> leases;
    for (auto& [slot, lease] : by_slot) {
      if (lease.left > absl::ZeroDuration()) leases.push_back(std::move(lease));
    }
    return leases;
  }

 private:
  absl::Status Control(int command, struct flock& lock) const {
    if (fcntl(descriptor_, command, &lock) == 0) return absl::OkStatus();
    const int cause = errno;
    return absl::UnavailableError("key store: cannot lock its folder: " +
                                  std::generic_category().message(cause));
  }

  static struct flock Describe(int type, ByteRange range) {
    struct flock lock{};
    lock.l_type = static_cast<int16_t>(type);
    lock.l_start = range.start;
    lock.l_len = range.end - range.start;
    return lock;
  }

  absl::Status Set(int type, ByteRange range) const {
    struct flock lock = Describe(type, range);
    return range.start < range.end ? Control(F_OFD_SETLK, lock) : absl::OkStatus();
  }

  // Those of other processes. The kernel names one at a time.
  absl::StatusOr<std::vector<ByteRange>> LocksIn(ByteRange whole) const {
    std::vector<ByteRange> locks;
    for (std::vector<ByteRange> unsearched = {whole}; !unsearched.empty();) {
      const ByteRange range = unsearched.back();
      unsearched.pop_back();
      if (range.start >= range.end) continue;
      struct flock lock = Describe(F_WRLCK, range);
      ECSM_RETURN_IF_ERROR(Control(F_OFD_GETLK, lock));
      if (lock.l_type == F_UNLCK) continue;
      const ByteRange found = {lock.l_start,
                               lock.l_len == 0 ? whole.end : lock.l_start + lock.l_len};
      locks.push_back(found);
      unsearched.push_back({range.start, found.start});
      unsearched.push_back({found.end, range.end});
    }
    return locks;
  }

  // The slot with the process's id, unless a process in another container has that id too.
  absl::StatusOr<off_t> Claim() const {
    for (off_t number = getpid() % kSlots;; number = std::random_device()() % kSlots) {
      const ByteRange slot = {number * kSlot, (number + 1) * kSlot};
      ECSM_RETURN_IF_ERROR(Set(F_RDLCK, {slot.start, slot.start + 1}));
      ECSM_ASSIGN_OR_RETURN(const std::vector<ByteRange> rivals, LocksIn(slot));
      if (rivals.empty()) return slot.start;
      ECSM_RETURN_IF_ERROR(Set(F_UNLCK, slot));
      if (rivals.front().end - rivals.front().start > kSlot) {
        return absl::UnavailableError("key store: another program has locked its folder");
      }
    }
  }

  const int descriptor_;
  std::optional<off_t> slot_;
  std::vector<std::string> master_key_ids_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Leases>> LeasesInFolder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0) return std::make_unique<FolderLeases>(descriptor);
  const int cause = errno;
  return absl::ErrnoToStatus(cause, "cannot open " + folder.string());
}

}  // namespace ecsm::server
