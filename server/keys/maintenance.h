// Work on a whole store. All of it is safe while servers are using that store.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "keys/key_store.h"

namespace ecsm::server {

struct Survey {
  size_t keys = 0;  // Not counting deleted ones.
  std::vector<absl::Status> faults;
};

// Opens every row, and checks that none was removed or put back. `reader` sees a snapshot, of any
// format. Without a sealer it can only compare the rows with the list of seals.
absl::StatusOr<Survey> SurveyStore(StoreReader& reader, const Sealer* sealer);
// The same for a store, which it never writes to. Refuses a master key that is not the store's.
absl::StatusOr<Survey> CheckStore(Store& store, const Sealer& sealer);

// Makes the file's last key the store's master key once every server has it, and seals every row
// again under it. If it is cut short the store stays usable, and a second run finishes the work.
absl::StatusOr<Survey> RotateMasterKey(KeyStore& keys);

// What no caller waits for: makes up for a store that went back, lets versions sign whose change
// gave up on a server, purges what has been deleted for long enough, and wipes its copies.
// `confirmed` is the revision of this process's own cache.
absl::Status FinishWhatIsDue(KeyStore& keys, int64_t confirmed);

}  // namespace ecsm::server
