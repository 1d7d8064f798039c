#include "tables/catalog/sqlite_catalog.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>

#include "io/storage/local_store.h"
#include "support/faulty_disk.h"
#include "support/temp_folder.h"
#include "tables/catalog/sqlite_connection.h"
#include "unit/tables/iceberg/fixtures.h"

namespace podium::catalog {
namespace {

using namespace iceberg;
namespace fs = std::filesystem;
using Rows = SqliteConnection::Rows;

std::unique_ptr<Catalog> Open(const std::string& path, Access access = Access::kReadWrite) {
  return Must(OpenSqliteCatalog(path, "podium", access));
}

Result<void> Apply(Catalog& catalog, const std::vector<Swap>& swaps) {
  return catalog.Apply(swaps);
}

Strings Listing(Catalog& catalog) {
  Strings tables;
  for (const auto& [name, location] : Must(catalog.List()))
    tables.push_back(name.ToString() + "=" + location);
  return tables;
}

/// While it lives, the process cannot write `folder` or its files, even if it runs as root.
class WithoutWriteAccess {
 public:
  explicit WithoutWriteAccess(std::string folder) : folder_(std::move(folder)) {
    for (const auto& file : fs::directory_iterator(folder_)) fs::permissions(file, fs::perms{0444});
    fs::permissions(folder_, fs::perms{0555});
    constexpr uid_t kNobody = 65534;
    if (user_ == 0) PODIUM_CHECK(seteuid(kNobody) == 0);
  }
  ~WithoutWriteAccess() {
    PODIUM_CHECK(seteuid(user_) == 0);
    std::error_code ignored;
    fs::permissions(folder_, fs::perms::owner_all, ignored);
  }

 private:
  std::string folder_;
  uid_t user_ = geteuid();
};

class SqliteCatalogTest : public ::testing::Test {
 protected:
  Rows Sql(const std::string& sql) {
    return Must(Must(SqliteConnection::OpenForWriting(path)).Run(sql));
  }

  testing::TempFolder folder;
  std::string path = folder.path() + "/catalog.db";
};

TEST_F(SqliteCatalogTest, WritesTheRowsThatOtherClientsExpect) {
  const auto catalog = Open(path);
  Must(Apply(*catalog, {{{"db", "b"}, {}, "1"}, {{"db", "a'"}, {}, "2"}}));
  Must(Apply(*catalog, {{{"db", "b"}, "1", "3"}}));
  EXPECT_EQ(Listing(*catalog), (Strings{"db.a'=2", "db.b=3"}));
  EXPECT_EQ(Must(catalog->Find({"db", "b"})), "3");
  EXPECT_EQ(Must(catalog->Find({"db", "c"})), std::nullopt);
  EXPECT_EQ(Sql("SELECT * FROM iceberg_tables WHERE table_name = 'b'"),
            (Rows{{"podium", "db", "b", "3", "1", "TABLE"}}));
  EXPECT_EQ(Sql("SELECT * FROM iceberg_namespace_properties ORDER BY catalog_name"),
            (Rows{{"podium", "db", "exists", "true"},
                  {"podium.format-version", "podium", "version", "1"}}));
  EXPECT_EQ(Must(Must(SqliteConnection::OpenForReading(path)).Run("PRAGMA journal_mode")),
            Rows{{"wal"}});
  EXPECT_EQ(Sql("PRAGMA synchronous"), Rows{{"2"}});
}

TEST_F(SqliteCatalogTest, MakesAllSwapsOrNone) {
  const auto catalog = Open(path);
  Must(Apply(*catalog, {{{"db", "a"}, {}, "1"}, {{"db", "b"}, {}, "1"}}));
  for (const Swap& bad : std::vector<Swap>{
           {{"db", "b"}, "0", "2"}, {{"db", "b"}, {}, "2"}, {{"db", "c"}, "1", "2"}}) {
    EXPECT_EQ(
        MustFail(Apply(*catalog, {{{"db", "a"}, "1", "2"}, {{"new", "t"}, {}, "1"}, bad})).code,
        Code::kConflict);
    EXPECT_EQ(Listing(*catalog), (Strings{"db.a=1", "db.b=1"}));
  }
}

TEST_F(SqliteCatalogTest, OpensAnOldLayoutAndLeavesViewsAlone) {
  Sql("CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, "
      "previous_metadata_location, PRIMARY KEY (catalog_name, table_namespace, table_name))");
  Sql("INSERT INTO iceberg_tables VALUES ('podium', 'db', 'a', '1', NULL), ('other', 'db', 'z', "
      "'1', NULL)");
  const auto catalog = Open(path);
  Must(Apply(*catalog, {{{"db", "a"}, "1", "2"}, {{"db", "b"}, {}, "1"}}));

  Sql("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)");
  Sql("INSERT INTO iceberg_tables VALUES ('podium', 'db', 'v', '1', NULL, 'VIEW')");
  Must(Apply(*catalog, {{{"db", "a"}, "2", "3"}}));
  EXPECT_EQ(MustFail(Apply(*catalog, {{{"db", "v"}, "1", "2"}})).code, Code::kConflict);
  EXPECT_EQ(MustFail(Apply(*catalog, {{{"db", "v"}, {}, "2"}})).code, Code::kConflict);
  EXPECT_EQ(Must(catalog->Find({"db", "v"})), std::nullopt);
  EXPECT_EQ(Listing(*catalog), (Strings{"db.a=3", "db.b=1"}));
}

TEST_F(SqliteCatalogTest, TakesItsPathLiterally) {
  path = folder.path() + "/a b?mode=memory&%41#é.db";
  Must(Apply(*Open(path), {{{"db", "a"}, {}, "1"}}));
  EXPECT_TRUE(fs::exists(path));
  EXPECT_EQ(Listing(*Open(path, Access::kReadOnly)), Strings{"db.a=1"});
}

TEST_F(SqliteCatalogTest, SaysWhatIsWrongWithItsFile) {
  EXPECT_EQ(MustFail(OpenSqliteCatalog(path, "podium", Access::kReadOnly)).code, Code::kNotFound);
  EXPECT_TRUE(fs::is_empty(folder.path()));
  folder.Write("catalog.db", "");
  EXPECT_EQ(Listing(*Open(path, Access::kReadOnly)), Strings{});
  folder.Write("catalog.db", std::string(5000, 'x'));
  for (const Access access : {Access::kReadOnly, Access::kReadWrite}) {
    EXPECT_EQ(MustFail(OpenSqliteCatalog(path, "podium", access)).code, Code::kCorrupt);
  }
}

TEST_F(SqliteCatalogTest, AReaderSeesCommitsAndDoesNotWaitForAWriter) {
  Must(Apply(*Open(path), {{{"db", "a"}, {}, "1"}}));
  SqliteConnection writer = Must(SqliteConnection::OpenForWriting(path));
  Must(writer.Run("BEGIN EXCLUSIVE"));
  Must(writer.Run("UPDATE iceberg_tables SET metadata_location = '2'"));
  const auto reader = Open(path, Access::kReadOnly);
  EXPECT_EQ(Listing(*reader), Strings{"db.a=1"});
  Must(writer.Run("COMMIT"));
  EXPECT_EQ(Listing(*reader), Strings{"db.a=2"});
  EXPECT_FALSE(Apply(*reader, {{{"db", "a"}, "2", "3"}}));
}

TEST_F(SqliteCatalogTest, IsReadInAFolderThatCannotBeWritten) {
  const auto read_copy = [&](const Strings& suffixes) {
    const testing::TempFolder copy;
    for (const std::string& suffix : suffixes)
      fs::copy(path + suffix, copy.path() + "/c.db" + suffix);
    const WithoutWriteAccess guard(copy.path());
    return Listing(*Open(copy.path() + "/c.db", Access::kReadOnly));
  };
  Must(Apply(*Open(path), {{{"db", "a"}, {}, "1"}}));
  EXPECT_EQ(read_copy({""}), Strings{"db.a=1"});
  EXPECT_EQ(read_copy({"", "-wal", "-shm"}), Strings{"db.a=1"});

  const auto writer = Open(path);  // While it is open, the commit is only in the log.
  Must(Apply(*writer, {{{"db", "a"}, "1", "2"}}));
  EXPECT_EQ(read_copy({"", "-wal", "-shm"}), Strings{"db.a=2"});
  EXPECT_EQ(read_copy({"", "-wal"}), Strings{"db.a=2"});
}

TableVersion Load(storage::ObjectStore& store, Catalog& catalog, const std::string& name) {
  return Must(LoadVersion(store, Must(catalog.Find({"db", name})).value()));
}

TEST(Commit, IsAllOrNothingAcrossPowerLoss) {
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    const testing::TempFolder folder;
    testing::FaultyDisk disk;
    storage::LocalStore store(folder.path(), disk);
    auto catalog = Open(folder.path() + "/catalog.db");
    const auto first =
        Must(Commit(store, *catalog, {Creation(store.Root(), "t", {Data("a"), Data("b")})}));
    TableChange change = Append("t", first[0], {Data("c"), Deletes("x", "b", "b")});
    change.removed = {"a"};
    disk.LosePowerAfter(step);
    const bool acked =
        Commit(store, *catalog, {change, Creation(store.Root(), "u", {Data("u")})}).has_value();
    EXPECT_NE(acked, disk.lost_power());

    disk.DropUnsynced();
    catalog = Open(folder.path() + "/catalog.db");
    Strings files;
    for (const auto& [name, location] : Must(catalog->List())) {
      files.append_range(LiveFiles(store, Load(store, *catalog, name.name).metadata));
    }
    ASSERT_EQ(files, acked ? (Strings{"b-x", "c", "u"}) : (Strings{"a", "b"}));
    if (acked) {
      EXPECT_GE(step, 20);
      break;
    }
  }
}

TEST_F(SqliteCatalogTest, ConcurrentCommittersLoseAndDoubleNothing) {
  constexpr int kWriters = 4;
  constexpr int kCommitsEach = 8;
  storage::LocalStore store(folder.path());
  const auto write = [&](int writer) {
    const auto catalog = Open(path);
    const auto created =
        Commit(store, *catalog, {Creation(store.Root(), "t", {}), Creation(store.Root(), "u", {})});
    EXPECT_TRUE(created || created.error().code == Code::kConflict);
    for (int i = 0; i < kCommitsEach; ++i) {
      const DataFile file = Data(Format("{}/{}", writer, i));
      const auto done = Commit(store, *catalog,
                               {Append("t", Load(store, *catalog, "t"), {file}),
                                Append("u", Load(store, *catalog, "u"), {file})});
      EXPECT_TRUE(done) << done.error().message;
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) threads.emplace_back(write, writer);
  threads.clear();

  const auto catalog = Open(path);
  const Strings files = LiveFiles(store, Load(store, *catalog, "t").metadata);
  EXPECT_EQ(std::ssize(files), kWriters * kCommitsEach);
  EXPECT_EQ(std::set(files.begin(), files.end()).size(), files.size());
  EXPECT_EQ(LiveFiles(store, Load(store, *catalog, "u").metadata), files);
}

}  // namespace
}  // namespace podium::catalog
