#include <gtest/gtest.h>

#include <functional>

#include "fixtures.h"
#include "tables/iceberg/manifests/manifest.h"

namespace podium::iceberg {
namespace {

using enum TableChange::Isolation;

/// A catalog in memory whose next answers a test can script.
class ScriptedCatalog : public Catalog {
 public:
  Result<Listing> List() override { return tables; }
  Result<std::optional<std::string>> Find(const TableName& name) override {
    if (!tables.contains(name)) return std::nullopt;
    return tables[name];
  }
  Result<void> Apply(std::span<const Swap> swaps) override {
    ++calls;
    if (refusal) return Fail(*refusal, "refused");
    for (const Swap& swap : swaps) {
      if (*Find(swap.name) != swap.base) return Fail(Code::kConflict, "moved");
    }
    for (const Swap& swap : swaps) tables[swap.name] = swap.next;
    if (const auto answer = std::exchange(after_landing, nullptr)) return answer();
    return {};
  }

  std::map<TableName, std::string> tables;
  std::optional<Code> refusal;
  std::function<Result<void>()> after_landing;
  int calls = 0;
};

/// `db.t` starts with files a and b in partition 0, and c in partition 1.
class CommitTest : public ::testing::Test {
 protected:
  void SetUp() override {
    first = Run(Creation(store.root, "t", {Data("a"), Data("b"), Data("c", 1)}));
  }

  TableVersion Run(const TableChange& change) {
    return Must(Commit(store, catalog, {change})).at(0);
  }

  /// Also checks that the failure left no trace.
  Error RunFailing(const std::vector<TableChange>& changes) {
    const auto files = store.files;
    const auto tables = catalog.tables;
    Error error = MustFail(Commit(store, catalog, changes));
    EXPECT_TRUE(store.files == files && catalog.tables == tables) << error.message;
    return error;
  }

  TableVersion Latest() { return Must(LoadVersion(store, catalog.tables.at({"db", "t"}))); }
  Strings Live() { return LiveFiles(store, Latest().metadata); }
  std::vector<ManifestFile> Manifests() {
    return Must(ReadManifestList(store, *Latest().metadata.CurrentSnapshot()));
  }
  std::string Summary(const std::string& key) {
    return Latest().metadata.CurrentSnapshot()->summary.at(key);
  }

  TableChange Next(std::vector<DataFile> added = {}, Strings removed = {}) {
    TableChange change = Append("t", Latest(), std::move(added));
    change.removed = std::move(removed);
    return change;
  }
  TableChange DeleteFrom(const std::string& least, const std::string& greatest,
                         const char* name = "x") {
    TableChange change = Next({Deletes(name, least, greatest)});
    change.delete_targets = {least, greatest};
    return change;
  }
  TableChange Compact(const std::string& file) {
    TableChange change = Next({Data(file + "2")}, {file});
    change.rows_unchanged = true;
    return change;
  }
  TableChange AddColumn(const char* name) {
    TableChange change = Next();
    std::vector<Field> columns = change.draft.CurrentSchema().fields;
    columns.push_back(Column(name, Kind::kString));
    Must(Evolve(change.draft, columns, std::vector{Term("part")}));
    return change;
  }
  /// Makes the partition column a string, which gives it a new id.
  TableChange RetypePartition() {
    TableChange change = Next({{.path = "new", .spec_id = 1, .partition = {std::string("p")}}});
    Must(Evolve(change.draft, {Column("part", Kind::kString)}, std::vector{Term("part")}));
    change.remove_all = true;
    return change;
  }

  /// Edits the current metadata, as another engine might.
  void Edit(const std::function<void(TableMetadata&)>& edit) {
    TableMetadata table = Latest().metadata;
    edit(table);
    const std::string location =
        Format("{}/metadata/v{}.metadata.json", table.location, store.files.size());
    Must(store.Write(location, SerializeMetadata(table)));
    catalog.tables[{"db", "t"}] = location;
  }
  void TagCurrent() {
    Edit([](TableMetadata& table) { table.refs["keep"] = {*table.current_snapshot_id, "tag"}; });
  }

  MemoryStore store;
  ScriptedCatalog catalog;
  TableVersion first;
};

TEST_F(CommitTest, AnAppendReadsOneFileAndWritesThree) {
  const TableChange change = Next({Data("0")});
  store.reads = 0;
  const TableVersion second = Run(change);
  EXPECT_EQ(store.reads, 1);
  EXPECT_EQ(store.files.size(), 6U);
  EXPECT_EQ(Live(), (Strings{"a", "b", "c", "0"}));
  EXPECT_EQ(Summary("total-records"), "40");
  EXPECT_TRUE(second.metadata_location.starts_with("mem://lake/t/metadata/00001-"));
  EXPECT_EQ(second.metadata.metadata_log.at(0).metadata_file, first.metadata_location);
  EXPECT_EQ(second.metadata.Ancestry().at(1)->id, first.metadata.current_snapshot_id);
  EXPECT_EQ(LiveFiles(store, first.metadata), (Strings{"a", "b", "c"}));
}

TEST_F(CommitTest, DerivesTheOperation) {
  TableChange progress = Next();
  progress.summary = {{"offset", "7"}, {"operation", "replace"}};
  Run(progress);
  EXPECT_EQ(Summary("operation") + Summary("offset"), "append7");
  Run(DeleteFrom("a", "a"));
  EXPECT_EQ(Summary("operation"), "delete");
  Run(Next({}, {"x"}));
  EXPECT_EQ(Summary("operation"), "overwrite");
  Run(Compact("a"));
  EXPECT_EQ(Summary("operation"), "replace");
  Run(Next({}, {"b"}));
  EXPECT_EQ(Summary("operation"), "delete");
}

TEST_F(CommitTest, RewritesAPartlyLiveManifestAndDropsDanglingDeletes) {
  Run(DeleteFrom("a", "b"));
  Run(Next({Data("aa")}, {"a"}));
  EXPECT_EQ(Live(), (Strings{"b-x", "c", "aa"}));
  Run(Next({Data("d")}, {"b"}));
  EXPECT_EQ(Live(), (Strings{"c", "aa", "d"}));
  const Properties expected = {{"operation", "overwrite"},     {"added-data-files", "1"},
                               {"added-records", "10"},        {"added-files-size", "100"},
                               {"deleted-data-files", "1"},    {"deleted-records", "10"},
                               {"removed-delete-files", "1"},  {"removed-position-deletes", "2"},
                               {"removed-files-size", "107"},  {"total-data-files", "3"},
                               {"total-delete-files", "0"},    {"total-records", "30"},
                               {"total-files-size", "300"},    {"total-position-deletes", "0"},
                               {"total-equality-deletes", "0"}};
  EXPECT_EQ(Latest().metadata.CurrentSnapshot()->summary, expected);
}

TEST_F(CommitTest, WritesOneManifestForEachSpecAndContent) {
  TableChange change = Next({Data("d"), Data("e", 1), Deletes("x", "d", "d")});
  change.delete_targets = {"d"};
  change.added.push_back({.path = "f", .spec_id = UnpartitionedSpecId(change.draft)});
  Run(change);
  EXPECT_EQ(Live(), (Strings{"a", "b", "c", "d-x", "e", "f"}));
  EXPECT_EQ(Manifests().size(), 4U);
}

TEST_F(CommitTest, CountsTotalsThatAnotherEngineLeftOut) {
  Edit([](TableMetadata& table) { table.snapshots[0].summary.erase("total-records"); });
  Run(Next({Data("d")}));
  EXPECT_EQ(Summary("total-records"), "40");
}

TEST_F(CommitTest, KeepsMetadataSmallAcrossManyCommits) {
  TagCurrent();
  Run(DeleteFrom("a", "b"));
  Strings expected = {"a-x", "b-x", "c"};
  Edit([](TableMetadata& table) { table.properties[std::string(kKeptSnapshotsProperty)] = "100"; });
  for (int i = 0; i < 105; ++i) {
    expected.push_back(Format("a{}", i));  // Between the bounds of x, but newer.
    Run(Next({Data(expected.back())}));
    ASSERT_LE(Manifests().size(), 17U);
  }
  EXPECT_EQ(Live(), expected);
  const TableMetadata table = Latest().metadata;
  EXPECT_EQ(table.Ancestry().size(), 100U);
  EXPECT_EQ(table.snapshots.size(), 101U);
  EXPECT_EQ(table.snapshot_log.size(), 100U);
  EXPECT_EQ(table.metadata_log.size(), 3U);
  EXPECT_EQ(Must(PlanScan(store, table, table.FindSnapshot(table.refs.at("keep").snapshot_id)))
                .tasks.size(),
            3U);
}

TEST_F(CommitTest, RetentionFollowsTheTablePropertyAndRemovesNoFile) {
  Edit([](TableMetadata& table) { table.statistics = {{*table.current_snapshot_id}}; });
  TableChange change = Next({}, {"a"});
  change.draft.properties[std::string(kKeptSnapshotsProperty)] = "few";
  EXPECT_TRUE(RunFailing({change}).message.contains(kKeptSnapshotsProperty));
  change.draft.properties[std::string(kKeptSnapshotsProperty)] = "1";
  const TableMetadata table = Run(change).metadata;
  EXPECT_EQ(table.snapshots.size(), 1U);
  EXPECT_TRUE(table.statistics.empty());
  EXPECT_EQ(LiveFiles(store, first.metadata), (Strings{"a", "b", "c"}));
}

TEST_F(CommitTest, FollowsACommitByAClockThatIsALittleAhead) {
  const int64_t ahead = (WallClock() / 1000) + 50'000;
  Edit([&](TableMetadata& table) { table.last_updated_ms = ahead; });
  EXPECT_GT(Run(Next()).metadata.CurrentSnapshot()->timestamp_ms, ahead);
}

TEST_F(CommitTest, DoesNotFollowAClockThatWasYearsAhead) {
  constexpr int64_t kYear2286 = 10'000'000'000'000;
  Edit([](TableMetadata& table) { table.last_updated_ms = kYear2286; });
  usleep(5000);
  const TableMetadata table = Run(Next()).metadata;
  EXPECT_LE(table.CurrentSnapshot()->timestamp_ms, WallClock() / 1000);
  EXPECT_TRUE(std::ranges::is_sorted(table.snapshot_log, {}, &SnapshotLogEntry::timestamp_ms));
}

TEST_F(CommitTest, AMovedTableKeepsNothingOfItsOldPlace) {
  TagCurrent();
  TableChange change = Next({Data("moved-a")});
  change.remove_all = true;
  change.draft.location = "mem://elsewhere/t";
  change.draft.snapshots.clear();
  change.draft.current_snapshot_id.reset();
  const TableMetadata table = Run(change).metadata;
  EXPECT_FALSE(SerializeMetadata(table).contains("mem://lake"));
  EXPECT_FALSE(table.refs.contains("keep"));
  std::erase_if(store.files, [](const auto& file) { return file.first.starts_with("mem://lake"); });
  EXPECT_EQ(Live(), Strings{"moved-a"});
  EXPECT_EQ(Manifests().at(0).deleted.files, 0);
}

TEST_F(CommitTest, AFileThatComesBackIsNotRecordedAsDeleted) {
  Run(DeleteFrom("a", "a"));
  TableChange change = Next({Data("a")});
  change.remove_all = true;
  Run(change);
  EXPECT_EQ(Live(), Strings{"a"});
  EXPECT_EQ(Manifests().at(0).deleted.files, 2);
  EXPECT_EQ(Summary("total-records"), "10");
}

TEST_F(CommitTest, ASpecThatLosesItsColumnGoesWithItsSnapshots) {
  const TableMetadata table = Run(RetypePartition()).metadata;
  EXPECT_EQ(table.specs.size(), 1U);
  EXPECT_EQ(table.snapshots.size(), 1U);
  EXPECT_EQ(Live(), Strings{"new"});
}

TEST_F(CommitTest, ASpecThatIsStillNeededKeepsItsColumn) {
  TableChange change = RetypePartition();
  change.remove_all = false;
  EXPECT_TRUE(RunFailing({change}).message.contains("live files"));
  TagCurrent();
  EXPECT_TRUE(RunFailing({RetypePartition()}).message.contains("`keep`"));
}

TEST_F(CommitTest, RefusesWhatItCannotWrite) {
  TableChange change = Next();
  EXPECT_TRUE(RunFailing({change, change}).message.contains("twice"));
  change.summary["file"] = "\xff";
  EXPECT_TRUE(RunFailing({change}).message.contains("unreadable"));
  EXPECT_TRUE(RunFailing({Next({{.path = "p", .spec_id = 9}})}).message.contains("spec 9"));
  EXPECT_TRUE(RunFailing({Next({{.content = DataFile::Content::kEqualityDeletes}})})
                  .message.contains("equality"));
  Edit([&](TableMetadata& table) { table.format_version = 1; });
  EXPECT_TRUE(RunFailing({Next()}).message.contains("format version 1"));
}

TEST_F(CommitTest, ValidatesAgainstTheWriterThatGotInFirst) {
  const auto serializable = [](TableChange change) {
    change.isolation = kSerializable;
    return change;
  };
  TableChange rewrite_all = Compact("a");
  rewrite_all.remove_all = true;
  struct Race {
    TableChange winner;
    TableChange loser;
    Strings live;  ///< Empty if the loser must fail.
  };
  const std::vector<Race> races = {
      {Next({Data("w")}), Next({Data("l")}), {"a", "b", "c", "w", "l"}},
      {Next({Data("w")}), serializable(Next({Data("l")})), {}},
      {Next(), serializable(Next({Data("l")})), {}},
      {Compact("a"), serializable(Next({Data("l")})), {"b", "c", "a2", "l"}},
      {Compact("a"), DeleteFrom("a", "a"), {}},
      {Compact("a"), DeleteFrom("b", "b"), {"b-x", "c", "a2"}},
      {Compact("a"), Compact("a"), {}},
      {DeleteFrom("a", "a"), Compact("a"), {}},
      {DeleteFrom("a", "a"), Compact("b"), {"a-x", "c", "b2"}},
      {DeleteFrom("a", "a"), DeleteFrom("a", "b", "y"), {"a-x-y", "b-y", "c"}},
      {Next({Data("w")}), rewrite_all, {}},
      {AddColumn("w"), AddColumn("l"), {}},
      {RetypePartition(), Next({Data("l")}), {}},
      {Next(), Creation(store.root, "t", {}), {}},
  };
  for (size_t i = 0; i < races.size(); ++i) {
    SCOPED_TRACE(i);
    catalog.tables[{"db", "t"}] = first.metadata_location;
    Run(races[i].winner);
    if (races[i].live.empty()) {
      EXPECT_EQ(RunFailing({races[i].loser}).code, Code::kConflict);
    } else {
      Run(races[i].loser);
      EXPECT_EQ(Live(), races[i].live);
    }
  }
}

TEST_F(CommitTest, ARetryKeepsBothWritersEdits) {
  TableChange winner = AddColumn("w");
  TableChange loser = Next({Data("l")});
  winner.draft.properties["w"] = "1";
  loser.draft.properties["l"] = "2";
  Run(winner);
  const size_t files = store.files.size();
  const TableMetadata table = Run(loser).metadata;
  EXPECT_EQ(store.files.size(), files + 3);
  EXPECT_NE(table.CurrentSchema().Find("w"), nullptr);
  EXPECT_EQ(table.properties, (Properties{{"l", "2"}, {"w", "1"}}));
}

TEST_F(CommitTest, ARewriteFailsAfterARollback) {
  Run(DeleteFrom("a", "a"));
  const TableChange rewrite = Compact("a");
  Edit([&](TableMetadata& table) {
    table.current_snapshot_id = first.metadata.current_snapshot_id;
  });
  EXPECT_EQ(RunFailing({rewrite}).code, Code::kConflict);
}

TEST_F(CommitTest, OneTablesConflictStopsThemAll) {
  const TableChange stale = Compact("a");
  Run(stale);
  EXPECT_EQ(RunFailing({Creation(store.root, "u", {Data("u")}), stale}).code, Code::kConflict);
}

TEST_F(CommitTest, RetriesOnlyConflictsAndNotForEver) {
  for (const auto& [code, calls] :
       {std::pair(Code::kBusy, 1), {Code::kConflict, kMaxCommitAttempts}}) {
    catalog.refusal = code;
    catalog.calls = 0;
    EXPECT_EQ(RunFailing({Next({Data("d")})}).code, code);
    EXPECT_EQ(catalog.calls, calls);
  }
}

TEST_F(CommitTest, FindsThatAnUnknownOutcomeLanded) {
  catalog.after_landing = [] { return Fail(Code::kOutcomeUnknown, "no answer"); };
  Run(Next({Data("d")}));
  catalog.after_landing = [&] {
    Run(Next({Data("f")}));
    return Fail(Code::kOutcomeUnknown, "no answer");
  };
  Run(Next({Data("e")}));
  EXPECT_EQ(Live(), (Strings{"a", "b", "c", "d", "e", "f"}));
}

TEST_F(CommitTest, KeepsTheFilesOfAnOutcomeThatStaysUnknown) {
  catalog.refusal = Code::kOutcomeUnknown;
  EXPECT_EQ(MustFail(Commit(store, catalog, {Next({Data("d")})})).code, Code::kOutcomeUnknown);
  EXPECT_EQ(store.files.size(), 6U);
}

}  // namespace
}  // namespace podium::iceberg
