#include <gtest/gtest.h>

#include "fixtures.h"
#include "io/storage/disk.h"
#include "support/shared_data.h"
#include "tables/iceberg/bounds.h"

// Expected values are from the data set's SOURCE.md, and from reading its manifests with fastavro.
namespace podium::iceberg {
namespace {

/// The tables' locations are relative to the data set.
class MappingStore : public MemoryStore {
 public:
  Result<std::string> Read(const std::string& location) override {
    return storage::ReadFile(testing::SharedData("iceberg") + "/" + location);
  }
};

class ForeignTables : public ::testing::Test {
 protected:
  void SetUp() override { testing::RequireSharedData("iceberg"); }

  TableMetadata Load(std::string_view table, std::string_view version) {
    return Must(LoadVersion(store, Format("data/{}/metadata/{}.metadata.json", table, version)))
        .metadata;
  }

  /// Each data file as "SEQUENCE:ROWS", then the sequence number of each of its delete files.
  std::string Files(const TableMetadata& table) {
    const ScanPlan plan = Must(PlanScan(store, table, table.CurrentSnapshot()));
    Strings files;
    for (const auto& [file, deletes] : plan.tasks) {
      files.push_back(Format("{}:{}", file->sequence_number, file->record_count));
      for (const size_t i : deletes)
        files.back() += Format("-{}", plan.delete_files[i].sequence_number);
      EXPECT_TRUE(store.Read(file->path)) << file->path;
    }
    return Join(files, " ");
  }

  MappingStore store;
};

TEST_F(ForeignTables, GiveTheirLiveFilesAndDeletes) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"iceberg/generated_spec2_0_001/pyspark_iceberg_table", "v9",
       "1:6005-2-4 2:3077-4 3:1685-4 5:6592-7 7:685"},
      {"persistent/equality_deletes/warehouse/mydb/mytable", "v7", "1:4-2-3-4-6 5:2-6"},
      {"persistent/equality_deletes/warehouse/mydb/mytable_partitioned", "v6",
       "1:1 1:1-2 1:1-3 1:1 4:1 4:1-5"},
      {"persistent/equality_delete_cross_partition/warehouse/ns/t", "vfinal", "1:2-2 1:2"},
      {"persistent/hive_partitioned_table", "v4", "1:1 1:1 2:1 2:1 2:1 2:1"},
      {"persistent/iceberg_v1_repro/repro/merch_v1", "00003-8d01e4aa-d143-49c9-898e-b5e477577b70",
       "0:2 0:2"},
      {"persistent/iceberg_v1_repro/repro/merch_v1", "00004-v3-upgraded-v1-null-counts", "0:2 0:2"},
      {"persistent/name_mapping/warehouse_1/mydb/t1", "v7", "0:10000"},
  };
  for (const auto& [table, version, files] : cases) {
    const TableMetadata metadata = Load(table, version);
    EXPECT_EQ(Files(metadata), files) << table;
    EXPECT_EQ(Files(Must(ParseMetadata(SerializeMetadata(metadata)))), files) << table;
  }
}

TEST_F(ForeignTables, GivePartitionsUnderEachSpec) {
  const TableMetadata table = Load("persistent/hive_partitioned_table", "v4");
  const ScanPlan plan = Must(PlanScan(store, table, table.CurrentSnapshot()));
  Strings folders;
  for (const ScanTask& task : plan.tasks) {
    folders.push_back(PartitionFolders(*table.FindSpec(task.file->spec_id), table.CurrentSchema(),
                                       task.file->partition));
  }
  EXPECT_EQ(folders, (Strings{"event_date=2024-01-01/", "event_date=2024-01-02/",
                              "event_date=2024-01-03/event_type=click/",
                              "event_date=2024-01-03/event_type=view/",
                              "event_date=2024-01-04/event_type=purchase/",
                              "event_date=2024-01-04/event_type=view/"}));
  const Field& user = *table.CurrentSchema().Find("user_id");
  EXPECT_TRUE(Must(DecodeLiteral(user.type, plan.tasks[0].file->lower_bounds.at(user.id))) ==
              Literal(int64_t{12345}));
}

TEST_F(ForeignTables, GiveInitialDefaults) {
  const TableMetadata table =
      Load("persistent/add_columns_with_defaults/default.db/add_columns_with_defaults",
           "00003-3f1801a5-7dfb-4072-b14a-39cd12f9279b");
  const std::map<std::string, Literal> defaults = {{"col1", {}},
                                                   {"col_boolean", true},
                                                   {"col_long", INT64_MIN},
                                                   {"col_decimal", Int128{1234500}},
                                                   {"col_date", int64_t{12345}},
                                                   {"col_time", int64_t{12345}},
                                                   {"col_timestamptz", int64_t{12345}},
                                                   {"col_string", std::string("HELLO")},
                                                   {"col_fixed", std::string("\1\2\3\xff\3")}};
  for (const auto& [name, value] : defaults) {
    EXPECT_TRUE(table.CurrentSchema().Find(name)->initial_default == value) << name;
  }
}

TEST_F(ForeignTables, MatchEachDeletionVectorOfOnePuffinFileToItsDataFile) {
  const TableMetadata table =
      Load("persistent/multi_blob_deletion_vectors/warehouse/default/multi_blob_deletion_vectors",
           "00003-multi-blob");
  const ScanPlan plan = Must(PlanScan(store, table, table.CurrentSnapshot()));
  ASSERT_EQ(plan.delete_files.size(), 2);
  EXPECT_EQ(plan.delete_files[0].path, plan.delete_files[1].path);
  for (const auto& [file, deletes] : plan.tasks) {
    ASSERT_EQ(deletes.size(), 1);
    EXPECT_EQ(plan.delete_files[deletes[0]].referenced_data_file, file->path);
  }
}

}  // namespace
}  // namespace podium::iceberg
