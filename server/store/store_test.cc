// One suite for both databases. It starts a PostgreSQL of its own, which listens on no TCP port.
#include "store/store.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "store/schema.h"
#include "support/status_macros.h"
#include "support/testing.h"

namespace ecsm::server {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

// NOLINTNEXTLINE(bugprone-command-processor): the commands are this file's own
bool Shell(const std::string& command) { return std::system(command.c_str()) == 0; }

Database::Connected ConnectToPostgres(const std::string& url) {
  return OpenPostgres([url] { return url; })->Connect();
}

absl::StatusOr<std::unique_ptr<Store>> Upgraded(
    absl::StatusOr<std::unique_ptr<Database>> database) {
  if (!database.ok()) return database.status();
  auto store = std::make_unique<Store>(*std::move(database));
  ECSM_RETURN_IF_ERROR(store->Upgrade([](StoreWriter&, size_t) { return absl::OkStatus(); }));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> OpenFile(const std::filesystem::path& file) {
  return Upgraded(OpenSqlite(file, FileUse::kCreate));
}

class Postgres {
 public:
  static bool Installed() { return Shell("command -v initdb >/dev/null"); }
  static Postgres& Shared() {
    static Postgres shared;
    return shared;
  }

  std::string NewDatabase() {
    const std::string name = absl::StrCat("test", ++databases_);
    EXPECT_SUCCESS(ConnectToPostgres(Url("postgres")).value()->Execute("CREATE DATABASE " + name));
    return Url(name);
  }
  void Start() {
    EXPECT_TRUE(Run("pg_ctl -D data -w -l log -o \"-h '' -k $PWD -c fsync=off\" start"));
  }
  void Stop() { EXPECT_TRUE(Run("pg_ctl -D data -w -m fast stop")); }

 private:
  Postgres() {
    std::filesystem::permissions(folder_.path(), std::filesystem::perms::all);
    EXPECT_TRUE(Run("initdb -D data -U ecsm -A trust --no-sync"));
    Start();
  }
  ~Postgres() { Run("pg_ctl -D data -w -m immediate stop"); }

  std::string Url(const std::string& database) const {
    return absl::StrCat("postgresql://ecsm@/", database, "?host=", folder_.path().string());
  }
  bool Run(const std::string& command) const {
    // PostgreSQL refuses to run as root.
    const char* user = geteuid() == 0 ? "setpriv --reuid=65534 --regid=65534 --clear-groups " : "";
    return Shell(absl::StrCat("cd ", folder_.path().string(), " && ", user, command, ">/dev/null"));
  }

  TempFolder folder_;
  int databases_ = 0;
};

KeyRow Row(const std::string& name, const std::string& sealed = "sealed") {
  return {name, false, "id", sealed};
}

absl::Status Put(Store& store, const KeyRow& row) {
  return store.Write([&](StoreWriter& writer) { return writer.Put(row, {}); });
}

// The result of one method of StoreReader.
template <typename Ask>
auto Asking(Store& store, Ask ask) {
  std::invoke_result_t<Ask, StoreReader&> answer;
  const absl::Status status = store.Read([&](StoreReader& reader) {
    answer = ask(reader);
    return answer.status();
  });
  return status.ok() ? answer : status;
}

absl::StatusOr<std::optional<KeyRow>> Get(Store& store, const std::string& name) {
  return Asking(store, [&](StoreReader& reader) { return reader.Get(name); });
}

Commit Latest(Store& store) { return store.Poll(std::nullopt).value().header.commit; }

std::vector<std::string> Names(Store& store, const NameRange& range, size_t limit = 100) {
  const auto rows =
      Asking(store, [&](StoreReader& reader) { return reader.ListLive(range, limit); });
  std::vector<std::string> names;
  for (const KeyRow& row : rows.value()) names.push_back(row.name);
  return names;
}

class EveryDatabase : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "sqlite") return;
    if (!Postgres::Installed()) GTEST_SKIP() << "initdb is not on PATH";
    url_ = Postgres::Shared().NewDatabase();
  }
  std::unique_ptr<Database> NewDatabase() {
    if (url_.empty()) return OpenSqlite(folder_ / "db", FileUse::kCreate).value();
    return OpenPostgres([this] { return url_; });
  }
  absl::StatusOr<std::unique_ptr<Store>> TryOpen() { return Upgraded(NewDatabase()); }
  std::unique_ptr<Store> Open() { return TryOpen().value(); }
  std::unique_ptr<Connection> Connect() { return NewDatabase()->Connect().value(); }
  std::unique_ptr<Leases> LeasesOf(Store& store) {
    return url_.empty() ? LeasesInFolder(folder_.path()).value() : LeasesInTable(store);
  }

  TempFolder folder_;
  std::string url_;
};

INSTANTIATE_TEST_SUITE_P(, EveryDatabase, testing::Values("sqlite", "postgres"),
                         [](const auto& test) { return test.param; });

TEST_P(EveryDatabase, KeepsEveryByteOfARowAcrossARestart) {
  std::string bytes;
  for (int i = 0; i < 256; ++i) bytes.push_back(static_cast<char>(i));
  const KeyRow row = {"it's; $1 --", true, "id", bytes};
  ASSERT_SUCCESS(Put(*Open(), row));
  const KeyRow read = Get(*Open(), row.name).value().value();
  EXPECT_EQ(std::tie(read.name, read.deleted, read.master_key_id, read.sealed),
            std::tie(row.name, row.deleted, row.master_key_id, row.sealed));
  EXPECT_FALSE(Get(*Open(), "' OR ''='").value().has_value());
}

TEST_P(EveryDatabase, ListsInByteOrderAndTakesNoCharacterForAWildcard) {
  const auto store = Open();
  for (const char* name : {"b", "a_b", "a-b", "a/b", "aXb", "B", "a"}) {
    ASSERT_SUCCESS(Put(*store, Row(name)));
  }
  ASSERT_SUCCESS(Put(*store, {"a_gone", true, "id", ""}));
  const NameRange all = NameRange::WithPrefix("");
  EXPECT_THAT(Names(*store, all), ElementsAre("B", "a", "a-b", "a/b", "aXb", "a_b", "b"));
  EXPECT_THAT(Names(*store, all.After("a"), 2), ElementsAre("a-b", "a/b"));
  EXPECT_THAT(Names(*store, NameRange::WithPrefix("a_")), ElementsAre("a_b"));
  EXPECT_THAT(Names(*store, NameRange::Only("a")), ElementsAre("a"));
}

TEST_P(EveryDatabase, AFailedWriteChangesNothing) {
  const auto store = Open();
  const Commit before = Latest(*store);
  const absl::Status status = store->Write([](StoreWriter& writer) {
    ECSM_RETURN_IF_ERROR(writer.Put(Row("a"), {}));
    return absl::AbortedError("no");
  });
  EXPECT_ERROR(status, kAborted, "no");
  EXPECT_FALSE(Get(*store, "a").value().has_value());
  EXPECT_EQ(Latest(*store), before);
}

TEST_P(EveryDatabase, TellsWhatChangedSinceARevision) {
  const auto store = Open();
  for (const char* name : {"a", "b"}) ASSERT_SUCCESS(Put(*store, Row(name)));
  const Commit seen = Latest(*store);
  for (const char* name : {"c", "a"}) ASSERT_SUCCESS(Put(*Open(), Row(name)));
  const auto named = [](const char* name) { return Field(&StoreReader::Written::name, name); };
  EXPECT_THAT(store->Poll(seen).value().changed.value(),
              UnorderedElementsAre(named("a"), named("c")));
  EXPECT_FALSE(store->went_back());
}

TEST_P(EveryDatabase, NoticesAStoreThatWentBackAndCaughtUp) {
  const auto store = Open();
  const Commit saved = Latest(*store);
  ASSERT_SUCCESS(Put(*store, Row("lost")));
  const Commit seen = Latest(*store);
  ASSERT_SUCCESS(Connect()->Execute("UPDATE ecsm_store SET revision = $1, stamp = $2",
                                    {saved.revision, saved.stamp}));
  ASSERT_SUCCESS(Put(*Open(), Row("instead")));

  const Store::News news = store->Poll(seen).value();
  EXPECT_EQ(news.header.commit.revision, seen.revision);
  EXPECT_FALSE(news.changed.has_value());
  for (const bool first : {true, false}) {
    EXPECT_SUCCESS(store->Write([first](StoreWriter& writer) {
      EXPECT_EQ(writer.went_back, first);
      return absl::OkStatus();
    }));
  }
}

TEST_P(EveryDatabase, ShowsTheLeasesOfOthersUntilTheyEnd) {
  const auto store = Open();
  const auto own = LeasesOf(*store);
  const auto other = LeasesOf(*store);
  const std::string id = "00a1b2c3d4e5f607";
  ASSERT_SUCCESS(own->Hold(Latest(*store), absl::Hours(2), {}));
  for (const absl::Duration length : {absl::Hours(24), absl::Hours(1)}) {
    ASSERT_SUCCESS(Put(*store, Row("a")));
    ASSERT_SUCCESS(other->Hold(Latest(*store), length, {id}));
    const std::vector<Lease> leases = own->Others().value();
    ASSERT_EQ(leases.size(), 1U);
    EXPECT_EQ(leases[0].confirmed, Latest(*store).revision);
    EXPECT_NEAR(absl::ToDoubleHours(leases[0].left), absl::ToDoubleHours(length), 0.1);
    EXPECT_TRUE(leases[0].HasMasterKey(id));
    EXPECT_FALSE(leases[0].HasMasterKey("1" + id));
  }
  ASSERT_SUCCESS(other->Release());
  EXPECT_THAT(own->Others().value(), testing::IsEmpty());
  ASSERT_SUCCESS(other->Hold(Latest(*store), absl::ZeroDuration(), {}));
  while (!own->Others().value().empty()) std::this_thread::yield();
}

TEST_P(EveryDatabase, ServersThatStartAndWriteAtOnceLoseNoUpdate) {
  const auto append = [](StoreWriter& writer) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const std::optional<KeyRow> row, writer.Get("tally"));
    return writer.Put(Row("tally", (row ? row->sealed : "") + "|"), {});
  };
  {
    std::vector<std::jthread> servers(4);
    for (std::jthread& server : servers) {
      server = std::jthread([&] {
        const auto store = TryOpen();
        ASSERT_SUCCESS(store);
        for (int i = 0; i < 10; ++i) EXPECT_SUCCESS((*store)->Write(append));
      });
    }
  }
  EXPECT_EQ(Get(*Open(), "tally").value()->sealed.size(), 40U);
}

TEST_P(EveryDatabase, ASnapshotNeitherSeesNorBlocksAWriter) {
  const auto store = Open();
  EXPECT_SUCCESS(store->ReadSnapshot([&](StoreReader& reader) {
    EXPECT_TRUE(reader.IsEmpty().value());
    EXPECT_SUCCESS(Put(*store, Row("a")));
    EXPECT_TRUE(reader.IsEmpty().value());
    return absl::OkStatus();
  }));
}

TEST_P(EveryDatabase, MigratesAllOrNothingAndKeepsOutOfANewerFormat) {
  ASSERT_SUCCESS(Migrate(*Connect(), 0, 1));
  const auto fail = [](StoreWriter&, size_t) { return absl::InternalError("no"); };
  EXPECT_ERROR(Store(NewDatabase()).Upgrade(fail), kInternal, "no");
  EXPECT_EQ(ReadFormat(*Connect()).value(), 1U);
  EXPECT_FALSE(Connect()->HasTable("ecsm_seals").value());

  const auto running = Open();
  ASSERT_SUCCESS(Put(*running, Row("a")));
  ASSERT_SUCCESS(Connect()->Execute("UPDATE ecsm_store SET format = format + 1"));
  EXPECT_ERROR(TryOpen(), kFailedPrecondition, "from a newer ecsm");
  EXPECT_ERROR(Put(*running, Row("b")), kFailedPrecondition, "upgrade");
}

// Pages that were split keep copies of rows, which secure_delete does not reach.
TEST(Sqlite, WipingLeavesNoCopyOfARemovedRow) {
  const TempFolder folder;
  const auto store = OpenFile(folder / "db").value();
  ASSERT_SUCCESS(store->Write([](StoreWriter& writer) {
    for (size_t i = 0; i < 6000; ++i) {
      const std::string name = absl::StrCat(i * i % 1009);
      ECSM_RETURN_IF_ERROR(writer.Put(Row(name, std::string(100 + i * 37 % 500, '@')), {}));
    }
    return absl::OkStatus();
  }));
  ASSERT_SUCCESS(store->Write([](StoreWriter& writer) {
    for (int i = 0; i < 1009; ++i) {
      ECSM_RETURN_IF_ERROR(writer.Put(Row(absl::StrCat(i), std::string(200, '.')), {}));
    }
    return absl::OkStatus();
  }));
  ASSERT_TRUE(store->database().Wipe(Pace::kCallerWaits).value());
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    if (file.path().string().ends_with("-shm")) continue;  // Closing it would drop its locks.
    EXPECT_EQ(ReadFile(file).find(std::string(32, '@')), std::string::npos) << file;
  }
}

TEST(Sqlite, LeavesANewerStoreAndAForeignFileByteForByte) {
  const TempFolder folder;
  ASSERT_SUCCESS(OpenFile(folder / "db"));
  ASSERT_SUCCESS(OpenSqlite(folder / "db", FileUse::kWrite)
                     .value()
                     ->Connect()
                     .value()
                     ->Execute("UPDATE ecsm_store SET format=9"));
  const std::string newer = ReadFile(folder / "db");
  EXPECT_ERROR(OpenFile(folder / "db"), kFailedPrecondition, "format 9");
  EXPECT_EQ(ReadFile(folder / "db"), newer);

  const std::string letter(2000, 'x');
  WriteFile(folder / "letter", letter);
  EXPECT_ERROR(OpenFile(folder / "letter"), kDataLoss, "not a database");
  EXPECT_EQ(ReadFile(folder / "letter"), letter);
}

TEST(Sqlite, AWriteThatTheDiskRefusesChangesNothingAndTheNextOneWorks) {
  const TempFolder folder;
  const auto store = OpenFile(folder / "db").value();
  ASSERT_SUCCESS(Put(*store, Row("a")));
  {
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small = {200'000, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const absl::Cleanup restore = [&] { setrlimit(RLIMIT_FSIZE, &usual); };
    EXPECT_ERROR(Put(*store, Row("a", std::string(400'000, 'x'))), kUnavailable, "disk");
  }
  EXPECT_EQ(Get(*store, "a").value().value().sealed, "sealed");
  EXPECT_SUCCESS(Put(*store, Row("b")));
}

TEST(PostgresStore, IsUnavailableWhileTheDatabaseIsDownAndThenRecovers) {
  if (!Postgres::Installed()) GTEST_SKIP() << "initdb is not on PATH";
  const auto store =
      Upgraded(OpenPostgres([url = Postgres::Shared().NewDatabase()] { return url; })).value();
  ASSERT_SUCCESS(Put(*store, Row("a")));
  Postgres::Shared().Stop();
  EXPECT_ERROR(Put(*store, Row("b")), kUnavailable, "key store");
  Postgres::Shared().Start();
  EXPECT_THAT(Names(*store, NameRange::WithPrefix("")), ElementsAre("a"));
}

TEST(PostgresStore, ABadUrlIsRefusedWithoutShowingItsPassword) {
  for (const char* url :
       {"postgresql://u:hunter2%zz@127.0.0.1/d", "mysql://u:hunter2@127.0.0.1/d",
        "postgresql://u:x@hunter2@127.0.0.1/d", "hunter2", "postgresql://u:hunter2/x@127.0.0.1/d",
        "postgresql://u:1/x?hunter2=y@127.0.0.1/d",
        "postgresql://u@127.0.0.1/d?password=x&hunter2=y"}) {
    const absl::Status status = ConnectToPostgres(url).status();
    EXPECT_ERROR(status, kInvalidArgument, "percent-encoded") << url;
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hunter2")));
  }
  for (const char* url : {"postgresql://u:hunter2@127.0.0.1/d?ssl_mode=require",
                          "postgresql://u@127.0.0.1/d?ssl_mode=require&password=hunter2"}) {
    EXPECT_ERROR(ConnectToPostgres(url), kInvalidArgument, "unknown parameter \"ssl_mode\"") << url;
  }
}

}  // namespace
}  // namespace ecsm::server
