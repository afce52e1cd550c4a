#include "keys/maintenance.h"

#include <limits>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "keys/deleted_keys.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr size_t kRowsAtOnce = 256;
// A server reads its file twice a second, and renews its lease every second.
constexpr absl::Duration kWaitForMasterKey = absl::Seconds(4);

using Faults = std::map<std::string, absl::Status>;  // By row: the first that was found.

absl::Status CheckLists(StoreReader& reader, Faults& faults) {
  ECSM_ASSIGN_OR_RETURN(const auto disagreements, reader.Disagreements());
  for (const StoreReader::Unlisted& row : disagreements) {
    faults.try_emplace(row.name, Disagreement(row.name, row.has_row));
  }
  return absl::OkStatus();
}

using NamesByTag = std::map<std::string, std::set<std::string>>;

absl::Status CheckIndex(StoreReader& reader, NamesByTag expected, Faults& faults) {
  constexpr int64_t kAll = std::numeric_limits<int64_t>::max();
  for (auto& [tag, names] : expected) {
    ECSM_ASSIGN_OR_RETURN(const std::vector<std::string> indexed, reader.Due(tag, kAll, kAll));
    for (const std::string& name : indexed) names.erase(name);
    for (const std::string& name : names) {
      const std::string lost =
          tag == kPublishedTag
              ? "its JWKS; publish it again"
              : absl::StrCat("its place in the index under \"", tag, "\"; any change restores it");
      faults.try_emplace(name,
                         absl::DataLossError(absl::StrCat("key \"", name, "\" has lost ", lost)));
    }
  }
  return absl::OkStatus();
}

absl::Status AwaitMasterKey(Leases& leases, const std::string& id) {
  const absl::Time deadline = absl::Now() + kWaitForMasterKey;
  while (true) {
    ECSM_ASSIGN_OR_RETURN(const std::vector<Lease> servers, leases.Others());
    std::vector<std::string> lacking;
    for (const Lease& lease : servers) {
      if (!lease.HasMasterKey(id)) lacking.push_back(lease.server);
    }
    if (lacking.empty()) return absl::OkStatus();
    if (absl::Now() > deadline) {
      return absl::FailedPreconditionError(
          absl::StrCat("nothing was changed, because master key ", id, " has not reached ",
                       absl::StrJoin(lacking, " or "), "; copy the file to every server first"));
    }
    absl::SleepFor(absl::Milliseconds(50));
  }
}

absl::Status Reseal(KeyTransaction& transaction, const KeyRow& listed) {
  if (listed.master_key_id == transaction.writer().header().master_key_id) return absl::OkStatus();
  absl::StatusOr<KeyTransaction::Found> found = transaction.Find(listed.name);
  // The survey that follows reports a row that cannot be opened.
  if (absl::IsDataLoss(found.status()) || absl::IsFailedPrecondition(found.status())) {
    return absl::OkStatus();
  }
  ECSM_RETURN_IF_ERROR(found.status());
  return found->fault.ok() ? transaction.Put(found->key) : transaction.PutUnlisted(found->key);
}

absl::StatusOr<std::vector<std::string>> Due(Store& store, std::string_view tag, int64_t value) {
  absl::StatusOr<std::vector<std::string>> names;
  ECSM_RETURN_IF_ERROR(store.Read([&](StoreReader& reader) {
    names = reader.Due(tag, value, kRowsAtOnce);
    return names.status();
  }));
  return names;
}

// The revision that every server has confirmed, given this one's.
absl::StatusOr<int64_t> ConfirmedByAll(KeyStore& keys, int64_t confirmed) {
  ECSM_ASSIGN_OR_RETURN(const std::vector<Lease> leases, keys.leases().Others());
  for (const Lease& lease : leases) confirmed = std::min(confirmed, lease.confirmed);
  return confirmed;
}

absl::Status SettleSetback(KeyStore& keys, int64_t confirmed) {
  if (keys.store().went_back()) {
    // Any write makes up for it. This one keeps the knowledge from going with this process.
    return keys.Transact([](KeyTransaction& transaction) {
      transaction.writer().needless = true;
      return absl::OkStatus();
    });
  }
  ECSM_ASSIGN_OR_RETURN(const StoreHeader header, keys.store().Header());
  if (header.unconfirmed_setback == 0) return absl::OkStatus();
  ECSM_ASSIGN_OR_RETURN(confirmed, ConfirmedByAll(keys, confirmed));
  if (confirmed < header.unconfirmed_setback) return absl::OkStatus();
  return keys.ClearMark(&StoreHeader::unconfirmed_setback, header.unconfirmed_setback);
}

absl::Status ConfirmPending(KeyStore& keys, int64_t confirmed) {
  ECSM_ASSIGN_OR_RETURN(std::vector<std::string> names, Due(keys.store(), kPendingTag, confirmed));
  if (names.empty()) return absl::OkStatus();
  ECSM_ASSIGN_OR_RETURN(confirmed, ConfirmedByAll(keys, confirmed));
  ECSM_ASSIGN_OR_RETURN(names, Due(keys.store(), kPendingTag, confirmed));
  absl::Status status;
  for (const std::string& name : names) {
    status.Update(keys.Confirm(name, confirmed).status());
    if (absl::IsUnavailable(status)) break;
  }
  return status;
}

absl::Status PurgeExpired(KeyStore& keys) {
  ECSM_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                        Due(keys.store(), kDeletedTag, absl::ToUnixSeconds(absl::Now())));
  if (names.empty()) return absl::OkStatus();
  return keys.Transact([&](KeyTransaction& transaction) {
    for (const std::string& name : names) ECSM_RETURN_IF_ERROR(PurgeIfDue(transaction, name));
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<Survey> SurveyStore(StoreReader& reader, const Sealer* sealer) {
  ECSM_ASSIGN_OR_RETURN(const StoreHeader header, reader.Header());
  Survey survey;
  Faults faults;
  NamesByTag indexed;
  ECSM_RETURN_IF_ERROR(reader.ForEachRow([&](const KeyRow& row) {
    if (sealer != nullptr) {
      const absl::StatusOr<StoredKey> key = sealer->Open(row);
      if (!key.ok()) {
        faults.emplace(row.name, key.status());
        return absl::OkStatus();
      }
      if (!row.deleted) {
        for (const IndexEntry& entry : IndexOf(*key)) indexed[entry.tag].insert(row.name);
      }
    }
    if (!row.deleted) ++survey.keys;
    return absl::OkStatus();
  }));
  if (header.format > 1) {
    ECSM_RETURN_IF_ERROR(CheckLists(reader, faults));
    ECSM_RETURN_IF_ERROR(CheckIndex(reader, std::move(indexed), faults));
  }
  for (auto& [name, fault] : faults) survey.faults.push_back(std::move(fault));
  if (header.format == 1 || sealer == nullptr) return survey;

  absl::StatusOr<Tally> tally = Tally::Open(*sealer, header);
  absl::Status tallied = tally.ok() ? std::move(*tally).Check(reader) : tally.status();
  if (!tallied.ok() && !absl::IsDataLoss(tallied)) return tallied;
  if (!tallied.ok()) survey.faults.push_back(tallied);
  return survey;
}

absl::StatusOr<Survey> CheckStore(Store& store, const Sealer& sealer) {
  absl::StatusOr<Survey> survey;
  ECSM_RETURN_IF_ERROR(store.ReadSnapshot([&](StoreReader& reader) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const StoreHeader header, reader.Header());
    ECSM_RETURN_IF_ERROR(sealer.CheckMasterKey(header.master_key_id));
    survey = SurveyStore(reader, &sealer);
    return survey.status();
  }));
  return survey;
}

absl::StatusOr<Survey> RotateMasterKey(KeyStore& keys) {
  ECSM_ASSIGN_OR_RETURN(const std::vector<std::string> ids, keys.sealer().MasterKeyIds());
  ECSM_RETURN_IF_ERROR(AwaitMasterKey(keys.leases(), ids.back()));
  // From this commit on, every server seals with the new key.
  ECSM_RETURN_IF_ERROR(keys.Transact([&](KeyTransaction& transaction) {
    transaction.writer().header().master_key_id = ids.back();
    return absl::OkStatus();
  }));

  for (NameRange rest = NameRange::WithPrefix(""); rest.first < rest.end;) {
    const absl::Time start = absl::Now();
    ECSM_RETURN_IF_ERROR(keys.Transact([&](KeyTransaction& transaction) -> absl::Status {
      ECSM_ASSIGN_OR_RETURN(const std::vector<KeyRow> page,
                            transaction.writer().ListAll(rest, kRowsAtOnce));
      for (const KeyRow& row : page) ECSM_RETURN_IF_ERROR(Reseal(transaction, row));
      const bool last = page.size() < kRowsAtOnce;
      rest = rest.After(last ? rest.end : page.back().name);
      // The old master key may be known to others, so nothing that it opens is to stay.
      transaction.destroyed_keys = last;
      return absl::OkStatus();
    }));
    // SQLite's lock is not fair. Leaving it free half of the time lets servers write too.
    absl::SleepFor(absl::Now() - start);
  }
  keys.Wipe(Pace::kCallerWaits).IgnoreError();  // The servers finish what is left.
  return CheckStore(keys.store(), keys.sealer());
}

absl::Status FinishWhatIsDue(KeyStore& keys, int64_t confirmed) {
  ECSM_RETURN_IF_ERROR(SettleSetback(keys, confirmed));
  absl::Status status = ConfirmPending(keys, confirmed);
  status.Update(PurgeExpired(keys));
  status.Update(keys.Wipe(Pace::kBackground));
  return status;
}

}  // namespace ecsm::server
