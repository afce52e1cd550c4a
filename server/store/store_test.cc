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
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

// NOLINTNEXTLINE(bugprone-command-processor): the commands are this file's own
bool Shell(const std::string& command) { return std::system(command.c_str()) == 0; }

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
  return store.Write([&](StoreWriter& writer) { return writer.Put(row); });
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

int64_t Revision(Store& store) {
  return Asking(store, [](StoreReader& reader) { return reader.Header(); }).value().revision;
}

std::vector<std::string> Names(Store& store, const NameRange& range, size_t limit = 100) {
  const auto rows = Asking(store, [&](StoreReader& reader) {
    return reader.List(range, StoreReader::Rows::kLive, limit);
  });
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
  absl::StatusOr<std::unique_ptr<Store>> TryOpen() {
    return url_.empty() ? Store::OpenSqlite(folder_ / "db") : Store::OpenPostgres(url_);
  }
  std::unique_ptr<Store> Open() { return TryOpen().value(); }
  std::unique_ptr<Connection> Connect() {
    return (url_.empty() ? ConnectToSqlite(folder_ / "db") : ConnectToPostgres(url_)).value();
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
  EXPECT_EQ(Get(*Open(), row.name).value(), row);
  EXPECT_EQ(Get(*Open(), "' OR ''='").value(), std::nullopt);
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
  const absl::Status status = store->Write([](StoreWriter& writer) {
    ECSM_RETURN_IF_ERROR(writer.Put(Row("a")));
    return absl::AbortedError("no");
  });
  EXPECT_ERROR(status, kAborted, "no");
  EXPECT_EQ(Get(*store, "a").value(), std::nullopt);
  EXPECT_EQ(Revision(*store), 0);
}

TEST_P(EveryDatabase, TellsWhatChangedSinceARevision) {
  const auto store = Open();
  for (const char* name : {"a", "b"}) ASSERT_SUCCESS(Put(*store, Row(name)));
  const int64_t seen = Revision(*store);
  for (const char* name : {"c", "a"}) ASSERT_SUCCESS(Put(*Open(), Row(name)));
  EXPECT_THAT(
      Asking(*store, [&](StoreReader& reader) { return reader.ChangedSince(seen, 9); }).value(),
      UnorderedElementsAre("a", "c"));
}

TEST_P(EveryDatabase, ServersThatStartAndWriteAtOnceLoseNoUpdate) {
  const auto append = [](StoreWriter& writer) -> absl::Status {
    ECSM_ASSIGN_OR_RETURN(const std::optional<KeyRow> row, writer.Get("tally"));
    return writer.Put(Row("tally", (row ? row->sealed : "") + "|"));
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

TEST_P(EveryDatabase, MigratesAllOrNothingAndAnOlderServerThenKeepsOut) {
  const auto running = Open();
  ASSERT_SUCCESS(Put(*running, Row("a")));
  std::vector<Migration> steps(Migrations().begin(), Migrations().end());
  steps.push_back({"ALTER TABLE ecsm_keys ADD COLUMN note TEXT DEFAULT 'none'", "NONSENSE"});
  EXPECT_FALSE(Migrate(*Connect(), steps).ok());
  EXPECT_SUCCESS(Put(*Open(), Row("a")));

  steps.back().pop_back();
  ASSERT_SUCCESS(Migrate(*Connect(), steps));
  EXPECT_ERROR(TryOpen(), kFailedPrecondition, "from a newer ecsm");
  EXPECT_ERROR(Put(*running, Row("b")), kFailedPrecondition, "upgrade");
  EXPECT_EQ(Connect()->Query("SELECT name, note FROM ecsm_keys", {}).value(),
            SqlRows(1, {"a", "none"}));
}

TEST(Sqlite, LeavesANewerStoreAndAForeignFileByteForByte) {
  const TempFolder folder;
  ASSERT_SUCCESS(Store::OpenSqlite(folder / "db"));
  ASSERT_SUCCESS(ConnectToSqlite(folder / "db").value()->Execute("UPDATE ecsm_store SET format=9"));
  const std::string newer = ReadFile(folder / "db");
  EXPECT_ERROR(Store::OpenSqlite(folder / "db"), kFailedPrecondition, "format 9");
  EXPECT_EQ(ReadFile(folder / "db"), newer);

  const std::string letter(2000, 'x');
  WriteFile(folder / "letter", letter);
  EXPECT_ERROR(Store::OpenSqlite(folder / "letter"), kDataLoss, "not a database");
  EXPECT_EQ(ReadFile(folder / "letter"), letter);
}

TEST(Sqlite, AWriteThatTheDiskRefusesChangesNothingAndTheNextOneWorks) {
  const TempFolder folder;
  const auto store = Store::OpenSqlite(folder / "db").value();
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
  EXPECT_EQ(Get(*store, "a").value(), Row("a"));
  EXPECT_SUCCESS(Put(*store, Row("b")));
}

TEST(PostgresStore, IsUnavailableWhileTheDatabaseIsDownAndThenRecovers) {
  if (!Postgres::Installed()) GTEST_SKIP() << "initdb is not on PATH";
  const auto store = Store::OpenPostgres(Postgres::Shared().NewDatabase()).value();
  ASSERT_SUCCESS(Put(*store, Row("a")));
  Postgres::Shared().Stop();
  EXPECT_ERROR(Put(*store, Row("b")), kUnavailable, "key store");
  Postgres::Shared().Start();
  EXPECT_THAT(Names(*store, NameRange::WithPrefix("")), ElementsAre("a"));
}

TEST(PostgresStore, ABadUrlIsRefusedWithoutShowingItsPassword) {
  for (const char* url : {"postgresql://u:hunter2%zz@127.0.0.1/d", "mysql://u:hunter2@127.0.0.1/d",
                          "postgresql://u:x@hunter2@127.0.0.1/d", "hunter2",
                          "postgresql://u:hunter2/x@127.0.0.1/d"}) {
    const absl::Status status = ConnectToPostgres(url).status();
    EXPECT_ERROR(status, kInvalidArgument, "percent-encoded") << url;
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace ecsm::server
