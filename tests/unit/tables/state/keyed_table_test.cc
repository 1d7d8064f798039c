#include "tables/state/keyed_table.h"

#include <gtest/gtest.h>

#include "support/expect.h"
#include "support/temp_folder.h"
#include "tables/lake/lake.h"

namespace podium::lake {
namespace {

using testing::Must;

class KeyedTableTest : public ::testing::Test {
 protected:
  /// Commits `rows` in the place of those that have one of `keys`.
  KeyedTable::Counts Replace(const std::string& keys, const std::string& rows) {
    const auto writer = Must(lake_->Begin(name_, layout_, WriteMode::kAmend));
    KeyedTable table(*writer, {"id"});
    const sql::Relation stored = Must(table.Get(
        folder_.path() + "/index", sql::Relation::Query("SELECT unnest(" + keys + ") AS id")));
    const KeyedTable::Counts counts = Must(table.Upsert(
        stored, sql::Relation::Query("FROM (VALUES " + rows + ") AS given(id, name)"), {"name"}));
    Must(lake_->Commit({writer.get()}));
    return counts;
  }

  std::string Version() { return Must(lake_->Get(name_))->version(); }

  std::string Names() {
    const sql::Relation rows = Must(Must(lake_->Get(name_))->Scan());
    return Must(
               engine_->Texts("SELECT string_agg(name, ' ' ORDER BY id) " + rows.SelectAll()))[0][0]
        .value_or("");
  }

 private:
  testing::TempFolder folder_;
  TableName name_{"silver", "t"};
  Layout layout_{.columns = {{"id", {sql::Kind::kInteger}}, {"name", {sql::Kind::kVarchar}}}};
  std::unique_ptr<sql::Engine> engine_ = Must(sql::Engine::Open());
  std::unique_ptr<Lake> lake_ =
      Must(Lake::OpenForWriting(Address::Local(folder_.path() + "/lake"), *engine_));
};

TEST_F(KeyedTableTest, WritesOnlyTheRowsThatDifferAndDeletesTheKeysThatAreLeftOut) {
  Replace("[1, 2, 3, 4]", "(1, 'same'), (2, 'old'), (3, 'gone'), (4, 'unasked')");
  const KeyedTable::Counts counts =
      Replace("[1, 2, 3, 5]", "(1, 'same'), (2, 'changed'), (5, 'new')");
  EXPECT_EQ(counts.written, 2);
  EXPECT_EQ(counts.deleted, 2);
  EXPECT_EQ(Names(), "same changed unasked new");
}

TEST_F(KeyedTableTest, NullKeysAndValuesMatchEachOther) {
  Replace("[1, NULL]", "(1, NULL), (NULL, 'nobody')");
  const std::string version = Version();
  Replace("[1, NULL]", "(1, NULL), (NULL, 'nobody')");
  EXPECT_EQ(Version(), version);
}

}  // namespace
}  // namespace podium::lake
