#include "tables/lake/lake.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "base/text.h"
#include "support/expect.h"
#include "support/faulty_disk.h"
#include "support/temp_folder.h"
#include "tables/lake/changes.h"
#include "tables/state/record_index.h"

namespace podium::lake {
namespace {

using testing::Must;
using testing::MustFail;
using Ids = std::vector<int64_t>;

/// Two tables of one column, `id`.
class TestLake {
 public:
  TestLake() { Reopen(); }

  void Reopen() {
    lake_.reset();
    disk.DropUnsynced();
    lake_ = Must(Lake::OpenForWriting(Address::Local(folder.path() + "/lake"), *engine, disk));
  }

  Lake* operator->() { return lake_.get(); }

  Result<std::unique_ptr<TableWriter>> Stage(const std::string& table, const std::string& added,
                                             const std::string& deleted = "false") {
    auto writer = PODIUM_TRY(lake_->Begin({"t", table}, layout, WriteMode::kAmend));
    PODIUM_TRY(writer->Append(Format("SELECT unnest({}) AS id", added)));
    if (writer->base() != nullptr) {
      const std::string rows = PODIUM_TRY(writer->base()->Scan(Positions::kInclude)).text();
      PODIUM_TRY(writer->Delete(Format("SELECT _position FROM {} WHERE {}", rows, deleted)));
    }
    return writer;
  }

  Result<void> ChangeBoth(const std::string& added, const std::string& deleted = "false") {
    const auto first = PODIUM_TRY(Stage("a", added, deleted));
    const auto second = PODIUM_TRY(Stage("b", added, deleted));
    return lake_->Commit({first.get(), second.get()});
  }

  TablePtr Table(const std::string& name) { return Must(lake_->Get({"t", name})); }

  Ids IdsOf(const sql::Relation& rows) const {
    Ids ids;
    for (const auto& row : Must(engine->Texts("SELECT id FROM " + rows.text() + " ORDER BY id"))) {
      ids.push_back(std::stoll(*row[0]));
    }
    return ids;
  }

  Ids Read(const std::string& name) { return IdsOf(Must(Table(name)->Scan())); }

  testing::TempFolder folder;
  testing::FaultyDisk disk;
  std::unique_ptr<sql::Engine> engine = Must(sql::Engine::Open());
  Layout layout{.columns = {{"id", {sql::Kind::kBigInt}}}};

 private:
  std::unique_ptr<Lake> lake_;
};

TEST(Lake, ATransactionIsAllOrNothingAcrossPowerLoss) {
  int step = 0;
  for (bool was_cut = true; was_cut; ++step) {
    SCOPED_TRACE(step);
    TestLake lake;
    Must(lake.ChangeBoth("[1, 2]"));
    lake.disk.LosePowerAfter(step);
    const bool acked = lake.ChangeBoth("[3]", "id = 1").has_value();
    was_cut = lake.disk.lost_power();

    lake.Reopen();
    EXPECT_EQ(lake.Read("a"), acked ? (Ids{2, 3}) : (Ids{1, 2}));
    EXPECT_EQ(lake.Read("b"), lake.Read("a"));
  }
  EXPECT_GT(step, 20);
}

TEST(Lake, AWriterWhoseTableChangedMeanwhileCommitsNothing) {
  TestLake lake;
  Must(lake.ChangeBoth("[1]"));
  auto slow_a = Must(lake.Stage("a", "[2]"));
  auto slow_b = Must(lake.Stage("b", "[2]"));
  Must(lake->Commit({Must(lake.Stage("b", "[3]")).get()}));

  EXPECT_EQ(MustFail(lake->Commit({slow_a.get(), slow_b.get()})).code, Code::kConflict);
  slow_a.reset();
  slow_b.reset();
  lake.Reopen();
  EXPECT_EQ(lake.Read("a"), Ids{1});
  EXPECT_EQ(lake.Read("b"), (Ids{1, 3}));
}

class RandomEdits : public ::testing::TestWithParam<bool> {};

TEST_P(RandomEdits, RowsChangeFeedAndIndexAgreeWithASet) {
  TestLake lake;
  lake.layout.copy_on_write = GetParam();
  lake.layout.partition = {{"id", {iceberg::Transform::Kind::kBucket, 2}}};
  Must(lake.ChangeBoth("range(100)"));
  Ids expected = lake.Read("a");
  ASSERT_EQ(expected.size(), 100);

  setenv("PODIUM_LEAST_INDEXED_ROWS", "0", 1);
  std::mt19937 dice(7);
  for (int64_t round = 1; round <= 30; ++round) {
    SCOPED_TRACE(round);
    const std::string version = lake.Table("a")->version();
    const int64_t residue = dice() % 23;
    const Ids added = {100 * round, (100 * round) + 1, (100 * round) + 2, (100 * round) + 3};
    Must(
        lake->Commit({Must(lake.Stage("a", Format("range({}, {})", added.front(), added.back() + 1),
                                      Format("id % 23 = {}", residue)))
                          .get()}));
    Ids removed;
    std::ranges::copy_if(expected, std::back_inserter(removed),
                         [&](int64_t id) { return id % 23 == residue; });
    std::erase_if(expected, [&](int64_t id) { return id % 23 == residue; });
    expected.insert(expected.end(), added.begin(), added.end());

    const TablePtr table = lake.Table("a");
    EXPECT_EQ(lake.Read("a"), expected);
    const Changes changes = Must(ChangesSince(*table, version)).value();
    EXPECT_EQ(lake.IdsOf(changes.added), added);
    EXPECT_EQ(lake.IdsOf(changes.removed), removed);

    Ids multiples = expected;
    std::erase_if(multiples, [](int64_t id) { return id % 3 != 0; });
    RecordIndex index(lake.folder.path() + "/index", *table, {"id"});
    EXPECT_EQ(lake.IdsOf(Must(
                  index.Lookup(sql::Relation::Query("SELECT range * 3 AS id FROM range(2000)")))),
              multiples);
  }
  unsetenv("PODIUM_LEAST_INDEXED_ROWS");
  EXPECT_FALSE(Must(ChangesSince(*lake.Table("a"), "a version that has expired")));
}

INSTANTIATE_TEST_SUITE_P(CopyOnWrite, RandomEdits, ::testing::Bool());

TEST(RecordIndex, FindsEveryRowOfACommonValueAndOpensNoOtherFile) {
  TestLake lake;
  Must(lake.ChangeBoth("range(15000)"));
  Must(lake.ChangeBoth("list_transform(range(3000), x -> -(x % 3) - 1)"));
  const TablePtr table = lake.Table("a");
  RecordIndex index(lake.folder.path() + "/index", *table, {"id"});
  Must(index.Update());

  std::filesystem::remove(storage::LocalPath(Must(table->contents())->live.front().file->path));
  EXPECT_EQ(lake.IdsOf(Must(index.Lookup(sql::Relation::Query("SELECT -2::BIGINT AS id")))),
            Ids(1000, -2));
}

}  // namespace
}  // namespace podium::lake
