#include "tables/state/record_index.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "base/text.h"
#include "support/expect.h"
#include "support/temp_folder.h"
#include "tables/lake/lake.h"
#include "tables/lake/read/pruning.h"
#include "tables/state/delete_rows.h"

namespace podium::lake {
namespace {

using testing::Must;

/// The parameter is a number of filler rows: enough for an index, or not.
class IndexedTable : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    Add(Format("SELECT 'filler' || range, 1000 + range FROM range({})", GetParam()));
  }

  static std::string Typed(const std::string& rows) {
    return "SELECT name::VARCHAR AS name, x::DOUBLE AS x FROM (" + rows + ") AS given(name, x)";
  }

  void Add(const std::string& rows) {
    const auto writer = Must(lake_->Begin(name_, layout_, WriteMode::kAmend));
    Must(writer->Append(Typed(rows)));
    Must(lake_->Commit({writer.get()}));
    table_ = Must(lake_->Get(name_));
  }

  int64_t Remove(const std::string& rows) {
    const auto writer = Must(lake_->Begin(name_, layout_, WriteMode::kAmend));
    const int64_t count = Must(DeleteRows(root_, *writer, sql::Relation::Query(Typed(rows))));
    Must(lake_->Commit({writer.get()}));
    table_ = Must(lake_->Get(name_));
    return count;
  }

  std::string Show(const sql::Relation& rows) {
    const std::string query = Format(
        "SELECT string_agg(shown, ' ' ORDER BY shown) FROM (SELECT concat(name, ':', x) AS shown "
        "FROM {} WHERE coalesce(name, '') NOT LIKE 'filler%')",
        rows.text());
    return Must(engine_->Texts(query))[0][0].value_or("");
  }

  [[nodiscard]] int CountRuns() const {
    int count = 0;
    std::error_code missing;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root_, missing)) {
      count += entry.is_regular_file() ? 1 : 0;
    }
    return count;
  }

  static sql::Relation Named(const std::string& name) {
    return sql::Relation::Query("SELECT '" + name + "' AS name");
  }

  [[nodiscard]] static int IfIndexed(int runs) { return GetParam() > 10 ? runs : 0; }

  testing::TempFolder folder_;
  std::string root_ = folder_.path() + "/indexes";
  TableName name_{"silver", "t"};
  Layout layout_{.columns = {{"name", {sql::Kind::kVarchar}}, {"x", {sql::Kind::kDouble}}}};
  std::unique_ptr<sql::Engine> engine_ = Must(sql::Engine::Open());
  std::unique_ptr<Lake> lake_ =
      Must(Lake::OpenForWriting(Address::Local(folder_.path() + "/lake"), *engine_));
  TablePtr table_;
};

INSTANTIATE_TEST_SUITE_P(Rows, IndexedTable, ::testing::Values(10, 12'000));

TEST_P(IndexedTable, AnExpressionMayFailOnOtherRows) {
  Add("VALUES ('07', 1), ('7', 2), ('8', 3), ('seven', 4)");
  const auto index =
      RecordIndex::OnExpressions(root_, *table_, {R"("name"::INTEGER)", R"("name"::INTEGER + 1)"});
  const Slices found = Must(index.Find(sql::Relation::Query("SELECT hash(7, 8)")));
  EXPECT_EQ(CountRows(found), 2);
  EXPECT_EQ(Show(Must(table_->Scan(found))), "07:1.0 7:2.0");
  EXPECT_EQ(Show(Must(index.Lookup(Named("008")))), "8:3.0");
}

TEST_P(IndexedTable, AQuotedColumnSharesItsIndexAndAnExpressionDoesNot) {
  Must(RecordIndex(root_, *table_, {"name"}).Update());
  Must(RecordIndex::OnExpressions(root_, *table_, {R"("name")"}).Update());
  EXPECT_EQ(CountRuns(), IfIndexed(1));
  Must(RecordIndex::OnExpressions(root_, *table_, {R"(upper("name"))"}).Update());
  EXPECT_EQ(CountRuns(), IfIndexed(2));
}

TEST_P(IndexedTable, APartialIndexFindsOnlyItsRowsThroughMerges) {
  for (int round = 1; round <= 9; ++round) {
    Add(Format("VALUES ('a', {}), ('a', NULL)", round));
    const RecordIndex index = RecordIndex(root_, *table_, {"name"}).Where(R"("x" IN (2, 3, 9))");
    EXPECT_EQ(Show(Must(index.Lookup(Named("a")))), round < 2   ? ""
                                                    : round < 3 ? "a:2.0"
                                                    : round < 9 ? "a:2.0 a:3.0"
                                                                : "a:2.0 a:3.0 a:9.0");
  }
  EXPECT_LE(CountRuns(), IfIndexed(4));
}

TEST_P(IndexedTable, AReaderFindsRowsThatAreNotIndexedAndWritesNothing) {
  Add("VALUES ('a', 1)");
  Must(RecordIndex(root_, *table_, {"name"}).Update());
  Add("VALUES ('a', 2), ('b', 3)");
  EXPECT_EQ(Show(Must(RecordIndex(root_, *table_, {"name"}).ReadOnly().Lookup(Named("a")))),
            "a:1.0 a:2.0");
  EXPECT_EQ(CountRuns(), IfIndexed(1));
}

TEST_P(IndexedTable, ASearchOfSomeFilesPassesOverTheOthers) {
  layout_.columns.push_back({"day", {sql::Kind::kBigInt}});
  for (const int day : {1, 2}) {
    const auto writer = Must(lake_->Begin(name_, layout_, WriteMode::kAmend));
    Must(writer->Append(Format("SELECT 'a' AS name, {0} AS x, {0} AS day", day)));
    Must(lake_->Commit({writer.get()}));
  }
  table_ = Must(lake_->Get(name_));
  const RecordIndex all(root_, *table_, {"name"});
  const RecordIndex recent = all.InFiles(Between(table_->schema(), "day", 2, {}));
  EXPECT_EQ(Show(Must(recent.Lookup(Named("a")))), "a:2.0");
  EXPECT_EQ(Show(Must(all.Lookup(Named("a")))), "a:1.0 a:2.0");
  EXPECT_EQ(Show(Must(recent.Lookup(Named("a")))), "a:2.0");
  EXPECT_EQ(CountRuns(), IfIndexed(2));
}

TEST_P(IndexedTable, DeletesOneStoredRowForEachGiven) {
  Add("VALUES ('a', 1), ('a', 1), ('a', 1), ('b', 2), ('b', 2), (NULL, NULL), ('c', NULL)");
  Add("VALUES ('z', '0.0'), ('z', '-0.0'), ('y', '-0.0'), ('y', '0.0')");
  EXPECT_EQ(Remove("VALUES ('a', 1), ('a', 1), ('b', 2), ('b', 2), (NULL, NULL)"), 5);
  EXPECT_EQ(Remove("VALUES ('z', '-0.0'), ('y', '-0.0')"), 2);
  EXPECT_EQ(Show(Must(table_->Scan())), "a:1.0 c: y:0.0 z:0.0");
  EXPECT_EQ(Remove("VALUES ('a', 1), ('a', 1), ('b', 2)"), 1);
  EXPECT_EQ(Must(table_->CountRows()), GetParam() + 3);
}

TEST_P(IndexedTable, IndexesGoWithTheirTableOrWhenLongUnused) {
  namespace fs = std::filesystem;
  Must(RecordIndex(root_, *table_, {"name"}).Update());
  Must(RecordIndex(root_, *table_, {"x"}).Update());
  std::error_code missing;
  for (const auto& index : fs::directory_iterator(root_ + "/silver.t", missing)) {
    fs::last_write_time(index, fs::file_time_type::clock::now() - std::chrono::days(40));
  }
  Must(RecordIndex(root_, *table_, {"name"}).Lookup(Named("a")));
  RecordIndex::RemoveUnused(root_, {name_});
  EXPECT_EQ(CountRuns(), IfIndexed(1));
  RecordIndex::RemoveUnused(root_, {});
  EXPECT_EQ(CountRuns(), 0);
}

}  // namespace
}  // namespace podium::lake
