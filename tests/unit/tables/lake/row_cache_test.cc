#include "tables/lake/read/row_cache.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "base/text.h"
#include "io/storage/disk.h"
#include "support/expect.h"
#include "support/temp_folder.h"
#include "tables/lake/changes.h"
#include "tables/lake/lake.h"

namespace podium::lake {
namespace {

namespace fs = std::filesystem;
using testing::Must;
using testing::MustFail;

class CachedLake : public ::testing::Test {
 protected:
  static std::string RowsSql(int from, int to) {
    return Format(R"(
        SELECT range::INTEGER AS id, nullif('name ' || range % 1000, 'name 0') AS name,
               [{{'price': (range / 4)::DECIMAL(12,2)}}, NULL] AS items
        FROM range({}, {}))",
                  from, to);
  }

  void Change(const std::string& added, const std::string& deleted = "false") {
    const Layout layout{.columns = Must(engine_->Describe(added)), .renamed_from = renamed_from_};
    const auto writer = Must(lake_->Begin(name_, layout, WriteMode::kAmend));
    Must(writer->Append(added));
    if (writer->base() != nullptr) {
      const sql::Relation rows = Must(writer->base()->Scan(Positions::kInclude));
      Must(writer->Delete(Format("SELECT _position FROM {} WHERE {}", rows.text(), deleted)));
    }
    Must(lake_->Commit({writer.get()}));
  }

  /// Moves all rows to a new file.
  void Compact() {
    const auto writer = Must(lake_->Begin(name_, {Current()->columns()}, WriteMode::kReplace));
    Must(writer->Append(Must(Current()->Scan()).SelectAll()));
    writer->MarkRowsUnchanged();
    Must(lake_->Commit({writer.get()}));
  }

  TablePtr Current() { return Must(lake_->Get(name_)); }

  /// Every `step`th row of each file.
  Slices Scattered(uint32_t step) {
    Slices slices = Must(Current()->contents())->live;
    for (Slice& slice : slices) {
      slice.rows = RowSet();
      for (uint32_t row = 0; row < slice.file->record_count; row += step) slice.rows.Add(row);
    }
    return slices;
  }

  Result<sql::TextRows> Texts(const sql::Relation& rows, const std::string& columns = "*") {
    return engine_->Texts(Format("SELECT {} FROM {} ORDER BY ALL", columns, rows.text()));
  }

  Result<sql::TextRows> Cached(uint32_t step, const std::string& columns = "*") {
    return Texts(PODIUM_TRY(Current()->Scan(Scattered(step), Positions::kInclude)), columns);
  }

  sql::TextRows FromParquet(uint32_t step, const std::string& columns = "*") {
    const sql::Relation rows = Must(Current()->Scan(Positions::kInclude));
    return Must(Texts(sql::Relation::Query(Format("FROM {} WHERE (_position & 4294967295) % {} = 0",
                                                  rows.text(), step)),
                      columns));
  }

  [[nodiscard]] std::vector<fs::path> CacheFiles() const {
    std::vector<fs::path> files;
    std::error_code ignored;
    for (const auto& entry : fs::recursive_directory_iterator(index_ + "/.rows", ignored)) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
    return files;
  }

  std::string FirstDataFile() { return lake_->store().EnginePath(Scattered(1000)[0].file->path); }

  static void Overwrite(const fs::path& file, const std::string& bytes) {
    std::ofstream(file, std::ios::binary) << bytes;
  }

  testing::TempFolder folder_;
  std::string index_ = folder_.path() + "/index";
  std::unique_ptr<sql::Engine> engine_ = Must(sql::Engine::Open());
  std::unique_ptr<Lake> lake_ = Must(Lake::OpenForWriting(
      {.root = folder_.path(), .local_folder = folder_.path(), .index_folder = index_}, *engine_));
  TableName name_{"silver", "t"};
  std::map<std::string, std::vector<std::string>> renamed_from_;
};

TEST_F(CachedLake, ScatteredRowsAreReadWithoutTheirFile) {
  Change(RowsSql(0, 260'000));
  const sql::TextRows some = FromParquet(997);
  const sql::TextRows others = FromParquet(101, "name, _position");
  Must(Current()->Scan(Scattered(997)));
  EXPECT_THAT(CacheFiles(), ::testing::IsEmpty());

  EXPECT_EQ(Must(Cached(997)), some);
  fs::remove(FirstDataFile());
  EXPECT_EQ(Must(Cached(997)), some);
  EXPECT_EQ(Must(Cached(101, "name, _position")), others);
}

TEST_F(CachedLake, OnlyTheWantedColumnsAreCopiedUntilOthersAre) {
  Change(RowsSql(0, 20'000));
  Change(RowsSql(20'000, 20'100));
  EXPECT_EQ(Must(Cached(50, "id")), FromParquet(50, "id"));
  ASSERT_EQ(CacheFiles().size(), 1);
  const auto narrow = fs::file_size(CacheFiles()[0]);
  EXPECT_EQ(Must(Cached(50, "name")), FromParquet(50, "name"));
  EXPECT_GT(fs::file_size(CacheFiles()[0]), narrow);
  EXPECT_EQ(Must(Cached(70)), FromParquet(70));
}

TEST_F(CachedLake, ADamagedCopyIsMadeAgain) {
  Change(RowsSql(0, 10'000));
  const sql::TextRows expected = FromParquet(13);
  Must(Cached(13));
  const fs::path file = CacheFiles().at(0);
  const std::string sound = Must(storage::ReadFile(file));
  for (size_t at = 0; at < sound.size(); at = (2 * at) + 1) {
    SCOPED_TRACE(at);
    std::string flipped = sound;
    flipped[at] ^= 1;
    for (const std::string& bytes : {flipped, sound.substr(0, at)}) {
      Overwrite(file, bytes);
      EXPECT_EQ(Must(Cached(13)), expected);
    }
    EXPECT_EQ(fs::file_size(file), sound.size());
  }
}

TEST_F(CachedLake, ADamagedDataFileIsNotCopied) {
  Change(RowsSql(0, 10'000));
  std::string bytes = Must(storage::ReadFile(FirstDataFile()));
  bytes[bytes.size() / 2] ^= 1;
  Overwrite(FirstDataFile(), bytes);
  const Error error = MustFail(Cached(100));
  EXPECT_EQ(error.code, Code::kCorrupt);
  EXPECT_THAT(error.message, ::testing::HasSubstr(FirstDataFile()));
  EXPECT_THAT(CacheFiles(), ::testing::IsEmpty());
}

TEST_F(CachedLake, RowsAreGivenWhenNoCopyCanBeWritten) {
  Change(RowsSql(0, 10'000));
  folder_.Write("index/.rows", "not a folder");
  EXPECT_EQ(Must(Cached(100)), FromParquet(100));
}

TEST_F(CachedLake, ColumnsMayBeAddedRenamedAndWidened) {
  Change(RowsSql(0, 10'000));
  Must(Cached(100));
  renamed_from_ = {{"title", {"name"}}};
  Change(Format("SELECT id::BIGINT AS id, name AS title, items, 'new' AS name FROM ({})",
                RowsSql(-1, 0)));
  EXPECT_EQ(Must(Cached(100)), FromParquet(100));
}

TEST_F(CachedLake, CopiesLeaveWithTheirFileOrTable) {
  Change(RowsSql(0, 10'000));
  const Slices old = Scattered(100);
  Must(Cached(100));
  Compact();
  EXPECT_THAT(CacheFiles(), ::testing::IsEmpty());
  EXPECT_EQ(Must(Texts(Must(Current()->Scan(old)))).size(), 100);
  EXPECT_THAT(CacheFiles(), ::testing::IsEmpty());

  Must(Cached(100));
  ASSERT_EQ(CacheFiles().size(), 1);
  Must(lake_->Drop(name_));
  EXPECT_THAT(CacheFiles(), ::testing::IsEmpty());
}

TEST_F(CachedLake, TheChangeFeedLeavesOutWhatCompactionsMoved) {
  Change(RowsSql(0, 1000));
  const std::string version = Current()->version();
  Change(RowsSql(1000, 1002), "id = 5");
  Compact();
  Changes changes = Must(ChangesSince(*Current(), version)).value();
  EXPECT_EQ(changes.gross_added_rows, 2);
  EXPECT_EQ(changes.gross_removed_rows, 1);

  Change(RowsSql(2000, 2001), "id IN (6, 1000)");
  Compact();
  changes = Must(ChangesSince(*Current(), version)).value();
  EXPECT_EQ(changes.gross_added_rows, 3);
  EXPECT_EQ(changes.gross_removed_rows, 3);
  for (const sql::Relation& added : {changes.added, changes.gross_added}) {
    EXPECT_EQ(Must(Texts(added, "id")), (sql::TextRows{{"1001"}, {"2000"}}));
  }
  for (const sql::Relation& removed : {changes.removed, changes.gross_removed}) {
    EXPECT_EQ(Must(Texts(removed, "id")), (sql::TextRows{{"5"}, {"6"}}));
  }
}

}  // namespace
}  // namespace podium::lake
