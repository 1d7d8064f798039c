#include <gmock/gmock.h>

#include <filesystem>

#include "base/text.h"
#include "operations/upkeep/optimize.h"
#include "operations/upkeep/routine.h"
#include "operations/upkeep/vacuum.h"
#include "stages/step/checkpoint.h"
#include "support/expect.h"
#include "support/temp_folder.h"
#include "tables/lake/changes.h"

namespace podium::upkeep {
namespace {

using testing::Must;
using testing::MustFail;

/// `silver.t`, of one column `id`, and a model `gold.m` that is made from it.
class Upkeep : public ::testing::Test {
 protected:
  Upkeep() { project_.graph.push_back({.name = model_, .upstream = {name_}}); }

  std::unique_ptr<lake::Lake> Open() {
    return Must(
        lake::Lake::OpenForWriting(lake::Address::Local(folder_.path() + "/lake"), *engine_));
  }

  void Change(lake::Lake& lake, const std::string& added, const std::string& deleted = "false") {
    const auto writer = Must(lake.Begin(name_, layout_, lake::WriteMode::kAmend));
    Must(writer->Append(Format("SELECT unnest({}) AS id", added)));
    if (writer->base() != nullptr) {
      const sql::Relation rows = Must(writer->base()->Scan(lake::Positions::kInclude));
      Must(writer->Delete(Format("SELECT _position FROM {} WHERE {}", rows.text(), deleted)));
    }
    writer->SetProperty(std::string(iceberg::kKeptSnapshotsProperty), kept_snapshots_);
    Must(lake.Commit({writer.get()}));
  }

  /// Gives the version that the model has then seen.
  std::string RefreshModel() {
    const auto writer = Must(lake_->Begin(model_, layout_, lake::WriteMode::kReplace));
    writer->SetProgress(step::Checkpoint{.versions = {{name_, Table()->version()}}}.ToProgress());
    Must(lake_->Commit({writer.get()}));
    return Table()->version();
  }

  void AddAndTend(int id) {
    const Micros start = WallClock();
    Change(*lake_, Format("[{}]", id));
    ASSERT_THAT(RunRoutine(context_, start), ::testing::IsEmpty());
  }

  lake::TablePtr Table() { return Must(lake_->Get(name_)); }

  std::string Ids(const sql::Relation& rows) {
    return Must(engine_->Texts("SELECT string_agg(id, ' ' ORDER BY id) FROM " + rows.text()))[0][0]
        .value_or("");
  }

  std::string kept_snapshots_ = "6";
  lake::TableName name_{"silver", "t"};
  lake::TableName model_{"gold", "m"};
  lake::Layout layout_{.columns = {{"id", {sql::Kind::kBigInt}}}};
  testing::TempFolder folder_;
  std::unique_ptr<sql::Engine> engine_ = Must(sql::Engine::Open());
  std::unique_ptr<lake::Lake> lake_ = Open();
  project::Project project_;
  step::Meter meter_;
  step::Context context_{.project = project_,
                         .lake = *lake_,
                         .meter = meter_,
                         .index_folder = folder_.path() + "/state/index"};
};

TEST_F(Upkeep, CompactionLosesNoConcurrentDelete) {
  Change(*lake_, "[1, 2]");
  Change(*lake_, "[3]");
  const std::unique_ptr<lake::Lake> rival = Open();
  Change(*rival, "[]", "id = 1");

  EXPECT_EQ(MustFail(Optimize(context_, name_)).code, Code::kConflict);
  Must(lake_->Reload());
  EXPECT_THAT(Must(UnusedFiles(*lake_, Table()->stored())), ::testing::IsEmpty());
  Must(Optimize(context_, name_));
  EXPECT_EQ(Ids(Must(Table()->Scan())), "2 3");
}

TEST_F(Upkeep, AStepKeepsTheDeletesOfFilesThatItLeaves) {
  Change(*lake_, "[1, 2, 3]");
  const int64_t first = Table()->metadata().last_sequence_number;
  for (int id = 10; id < 26; id += 2) {
    Change(*lake_, Format("[{}, {}]", id, id + 1), Format("id IN (2, {})", id - 1));
  }
  Budget none{0};
  Must(CompactStep(context_, Table(), first, none));
  EXPECT_TRUE(none.ran_out);
  EXPECT_EQ(Must(CountFiles(*Table())).data_files, 9);

  Budget some{1};
  Must(CompactStep(context_, Table(), first, some));
  EXPECT_EQ(Must(CountFiles(*Table())).data_files, 2);
  EXPECT_EQ(Must(CountFiles(*Table())).delete_files, 1);
  EXPECT_EQ(Ids(Must(Table()->Scan())), "1 3 10 12 14 16 18 20 22 24 25");
}

TEST_F(Upkeep, AStepFoldsManyDeletesIn) {
  Change(*lake_, "range(5000)");
  Change(*lake_, "[]", "id % 5 = 0");
  Budget budget{1};
  Must(CompactStep(context_, Table(), 0, budget));
  EXPECT_EQ(Must(CountFiles(*Table())).delete_files, 0);
  EXPECT_EQ(Must(Table()->CountRows()), 4000);
}

TEST_F(Upkeep, ATrickleWritesNoLargeFileAgain) {
  Change(*lake_, "list_transform(range(20000), n -> 1000 + hash(n) % 1000000000000)");
  const std::string rows = Must(Table()->contents())->live.front().file->path;
  Change(*lake_, "[]", "id % 10 = 0");
  const std::string deletes = Must(Table()->contents())->delete_files.front().path;
  const int64_t before = Must(Table()->CountRows());

  for (int id = 0; id < 60; id += 2) {
    const Micros start = WallClock();
    Change(*lake_, Format("[{}, {}]", id, id + 1), Format("id = {}", id - 1));
    ASSERT_THAT(RunRoutine(context_, start), ::testing::IsEmpty());
    const lake::TablePtr table = Table();
    const lake::Contents* contents = Must(table->contents());
    ASSERT_EQ(contents->live.front().file->path, rows);
    ASSERT_EQ(contents->delete_files.front().path, deletes);
    ASSERT_LE(contents->live.size(), 8);
    ASSERT_LE(contents->delete_files.size(), 7);
  }
  EXPECT_EQ(Must(Table()->CountRows()), before + 31);
}

TEST_F(Upkeep, AManifestThatIsDamagedAfterItWasReadIsNoticed) {
  Change(*lake_, "[1]");
  EXPECT_EQ(Must(Table()->CountRows()), 1);
  for (const auto& file :
       std::filesystem::directory_iterator(folder_.path() + "/lake/silver/t/metadata")) {
    if (file.path().native().ends_with("-m0.avro")) std::filesystem::resize_file(file, 100);
  }
  EXPECT_EQ(MustFail(CountFiles(*Table())).code, Code::kCorrupt);
}

TEST_F(Upkeep, ATableThatCommitsOftenSoonLosesOldMetadataButNoRows) {
  const std::string folder = folder_.path() + "/lake/silver/t";
  const auto count = [&](std::string_view ending) {
    return std::ranges::count_if(Must(lake_->store().List(folder)),
                                 [&](const auto& file) { return file.location.ends_with(ending); });
  };
  const auto replace_rows = [&](int times) {
    for (int i = 0; i < times; ++i) {
      const Micros start = WallClock();
      Change(*lake_, "[1]", "true");
      ASSERT_THAT(RunRoutine(context_, start), ::testing::IsEmpty());
    }
  };
  kept_snapshots_ = "10";
  replace_rows(40);
  EXPECT_EQ(count(".metadata.json"), 40);

  // Two minutes pass for the files that were unused by then.
  Garbage noted = Must(FindGarbage(context_, name_, Table()->stored(), {}));
  for (auto& [file, times] : noted.unused) times.last_current -= 2 * kMinute;
  Must(Collect(context_, name_, noted));
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    std::filesystem::last_write_time(file, file.last_write_time() - std::chrono::minutes(2));
  }
  replace_rows(8);
  EXPECT_EQ(count(".metadata.json"), 4 + 8);
  EXPECT_EQ(count(".avro"), 2 * (10 + 8));
  EXPECT_EQ(count(".parquet"), 48);
}

TEST_F(Upkeep, AReaderThatIsFarBehindStillGetsOnlyWhatIsNew) {
  AddAndTend(0);
  const std::string seen = RefreshModel();
  for (int id = 1; id <= 12; ++id) AddAndTend(id);
  EXPECT_LT(Must(CountFiles(*Table())).data_files, 8);
  EXPECT_EQ(Table()->metadata().snapshots.size(), 7);

  const std::optional<lake::Changes> changes = Must(lake::ChangesSince(*Table(), seen));
  ASSERT_TRUE(changes);
  EXPECT_EQ(Ids(changes->added), "1 2 3 4 5 6 7 8 9 10 11 12");
  EXPECT_THAT(changes->touched.text(), ::testing::Not(::testing::HasSubstr("EXCEPT")));

  RefreshModel();
  AddAndTend(13);
  EXPECT_EQ(Table()->SnapshotOf(seen), nullptr);
}

TEST_F(Upkeep, FilesOfSnapshotsThatJustExpiredWaitForOutsideReaders) {
  for (int id = 0; id < 8; ++id) Change(*lake_, Format("[{}]", id), "true");
  const auto data_files_due = [&](Micros for_readers) {
    const Garbage garbage =
        Must(FindGarbage(context_, name_, Table()->stored(), {.for_readers = for_readers}));
    return std::ranges::count_if(garbage.due, [](const storage::StoredFile& file) {
      return file.location.ends_with(".parquet");
    });
  };
  // However long ago a file was written, it was in use a moment ago.
  for (const auto& file :
       std::filesystem::directory_iterator(folder_.path() + "/lake/silver/t/data")) {
    std::filesystem::last_write_time(file, file.last_write_time() - std::chrono::days(30));
  }
  EXPECT_EQ(data_files_due(kHour), 0);
  EXPECT_EQ(data_files_due(0), 2);

  // A table that commits so often that all its snapshots are young goes by its notes.
  Garbage noted = Must(FindGarbage(context_, name_, Table()->stored(), {}));
  for (auto& [file, times] : noted.unused) {
    times.noticed -= 2 * kHour;
    times.last_current -= 2 * kHour;
  }
  Must(Collect(context_, name_, noted));
  Change(*lake_, "[8]", "true");
  EXPECT_EQ(data_files_due(kHour), 2);
}

}  // namespace
}  // namespace podium::upkeep
