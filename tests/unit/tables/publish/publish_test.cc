#include "tables/publish/publish.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/text.h"
#include "support/expect.h"
#include "support/faulty_disk.h"
#include "support/temp_folder.h"
#include "tables/formats/outside.h"
#include "tables/lake/rollback.h"

namespace podium::formats {
namespace {

using testing::Must;

/// A published table of one column, `id`.
class Published {
 public:
  explicit Published(const std::string& formats) {
    layout_.publish = formats;
    layout_.copy_on_write = formats.contains("hudi");
    Reopen();
  }

  void Reopen() {
    lake_.reset();
    disk.DropUnsynced();
    lake_ = Must(lake::Lake::OpenForWriting(lake::Address::Local(folder_.path()), *engine_, disk));
  }

  void Commit(const std::string& added, const std::string& deleted) {
    const auto writer = Must(lake_->Begin(name_, layout_, lake::WriteMode::kAmend));
    Must(writer->Append(Format("SELECT unnest({}) AS id", added)));
    if (writer->base() != nullptr) {
      const std::string rows = Must(writer->base()->Scan(lake::Positions::kInclude)).text();
      Must(writer->Delete(Format("SELECT _position FROM {} WHERE {}", rows, deleted)));
    }
    Must(lake_->Commit({writer.get()}));
  }

  int64_t Snapshot() { return Must(lake_->Get(name_))->metadata().current_snapshot_id.value(); }

  void RollBackTo(int64_t snapshot) {
    const lake::TablePtr table = Must(lake_->Get(name_));
    Must(lake_->CommitChanges({lake::RollBack(*table, *table->metadata().FindSnapshot(snapshot))}));
  }

  Result<void> Sync() { return Publish(*lake_, name_); }
  Result<void> Forget() { return DropHistory(*lake_, name_); }

  std::string Ids(const std::string& format) {
    const lake::Services services{*engine_, lake_->store()};
    const std::string location = ViewLocation(*lake_, *Must(lake_->Get(name_)), format);
    const std::string rows =
        Must(Must(ReadOutside(services, {location, format})).Scan(services)).text();
    return Must(engine_->Texts("SELECT list(id ORDER BY id) FROM " + rows))[0][0].value_or("[]");
  }

  size_t CountFiles(const std::string& path) {
    return Must(lake_->store().List(Format("{}/silver/t/{}", lake_->store().Root(), path))).size();
  }

  testing::FaultyDisk disk;

 private:
  testing::TempFolder folder_;
  lake::TableName name_{"silver", "t"};
  lake::Layout layout_{.columns = {{"id", {sql::Kind::kBigInt}}}};
  std::unique_ptr<sql::Engine> engine_ = Must(sql::Engine::Open());
  std::unique_ptr<lake::Lake> lake_;
};

class EachFormat : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Formats, EachFormat, ::testing::Values("delta", "hudi"));

TEST_P(EachFormat, ShowsOneWholeVersionAcrossPowerLossAndThenCatchesUp) {
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    Published table(GetParam());
    table.Commit("[1, 2]", "false");
    Must(table.Sync());
    table.Commit("[3]", "id = 1");
    table.disk.LosePowerAfter(step);
    const bool finished = table.Forget().has_value();
    table.Reopen();

    const std::string shown = table.Ids(GetParam());
    EXPECT_TRUE(shown == "[2,3]" || (!finished && shown == "[1,2]")) << shown;
    Must(table.Sync());
    EXPECT_EQ(table.Ids(GetParam()), "[2,3]");
    if (finished) break;
  }
}

/// Stops the view's update at each step, to see what a reader would have seen then.
void ExpectOneStep(const std::function<void(Published&)>& change, const std::string& before,
                   const std::string& after) {
  for (int step = 0;; ++step) {
    SCOPED_TRACE(step);
    Published table("hudi");
    table.Commit("[1, 2]", "false");
    Must(table.Sync());
    change(table);
    table.disk.LosePowerAfter(step);
    const bool finished = table.Sync().has_value();
    table.Reopen();

    const std::string shown = table.Ids("hudi");
    EXPECT_TRUE(shown == after || (!finished && shown == before)) << shown;
    Must(table.Sync());
    EXPECT_EQ(table.Ids("hudi"), after);
    if (finished) break;
  }
}

TEST(Publish, ShowsHudisReadersARollbackInOneStep) {
  const auto roll_back = [](Published& table) {
    const int64_t first = table.Snapshot();
    table.Commit("[3]", "id = 1");
    Must(table.Sync());
    table.RollBackTo(first);
  };
  ExpectOneStep(roll_back, "[2,3]", "[1,2]");
}

TEST(Publish, ShowsHudisReadersMissedCommitsInOneStep) {
  const auto commit_twice = [](Published& table) {
    table.Commit("[3]", "false");
    table.Commit("[4]", "id = 1");
  };
  ExpectOneStep(commit_twice, "[1,2]", "[2,3,4]");
}

TEST(Publish, KeepsTheDeltaLogAndItsVectorsBounded) {
  Published table("delta");
  table.Commit("range(200)", "false");
  for (int id = 0; id < 150; ++id) {
    table.Commit("[]::BIGINT[]", Format("id = {}", id));
    Must(table.Sync());
  }
  EXPECT_LE(table.CountFiles("_delta_log"), 140);
  EXPECT_LE(table.CountFiles("_dv"), 140);
  table.Commit("[]::BIGINT[]", "id < 198");
  Must(table.Forget());
  EXPECT_EQ(table.CountFiles("_delta_log"), 3);
  EXPECT_EQ(table.CountFiles("_dv"), 1);
  EXPECT_EQ(table.Ids("delta"), "[198,199]");
}

TEST(Publish, KeepsTheHudiTimelineBoundedWhileDeadFilesRemain) {
  Published table("hudi");
  table.Commit("[-1]", "false");
  for (int id = 0; id < 40; ++id) {
    table.Commit(Format("[{}]", id), "id >= 0");
    Must(table.Sync());
  }
  EXPECT_EQ(table.CountFiles("data/.hoodie/timeline"), 22);
  EXPECT_EQ(table.Ids("hudi"), "[-1,39]");
  Must(table.Forget());
  EXPECT_EQ(table.CountFiles("data/.hoodie/timeline"), 3);
  EXPECT_EQ(table.Ids("hudi"), "[-1,39]");
}

}  // namespace
}  // namespace podium::formats
