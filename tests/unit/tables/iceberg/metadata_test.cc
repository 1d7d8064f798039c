#include <gtest/gtest.h>
#include <zlib.h>

#include "fixtures.h"
#include "io/storage/local_store.h"
#include "support/temp_folder.h"
#include "tables/iceberg/json.h"

namespace podium::iceberg {
namespace {

using enum Kind;

constexpr const char* kRichTable = R"json({
  "format-version": 2, "table-uuid": "u", "location": "s3://b/t", "x": {"deep": [1.5, null, "é\n"]},
  "last-sequence-number": 4, "last-updated-ms": 9, "last-column-id": 7, "current-schema-id": 3,
  "schemas": [{"type": "struct", "schema-id": 3, "identifier-field-ids": [1], "x": 1, "fields": [
    {"id": 1, "name": "id", "required": true, "type": "long", "doc": "key", "write-default": 5},
    {"id": 2, "name": "m", "required": false, "type": {"type": "map", "key-id": 3, "key": "string",
     "value-id": 4, "value-required": true, "x": 2, "value": {"type": "list", "element-id": 5,
     "element-required": false, "element": {"type": "struct", "fields": [
       {"id": 6, "name": "d", "required": false, "type": "decimal(9, 2)",
        "initial-default": "-1.50"}]}}}}]}],
  "default-spec-id": 1, "last-partition-id": 1003,
  "partition-specs": [{"spec-id": 1, "x": 3, "fields": [
    {"name": "b", "transform": "bucket[4]", "source-id": 1, "field-id": 1002, "x": 4}]}],
  "default-sort-order-id": 2, "sort-orders": [{"order-id": 2, "x": 5, "fields": [
    {"transform": "identity", "source-id": 1, "direction": "desc", "null-order": "nulls-last"}]}],
  "properties": {"owner": "a\"b"}, "current-snapshot-id": 9223372036854775807,
  "refs": {"main": {"snapshot-id": 9223372036854775807, "type": "branch", "max-ref-age-ms": 3},
           "v1": {"snapshot-id": 9223372036854775807, "type": "tag", "max-ref-age-ms": 7}},
  "snapshots": [{"snapshot-id": 9223372036854775807, "parent-snapshot-id": 5, "sequence-number": 4,
    "timestamp-ms": 9, "manifest-list": "l", "schema-id": 3, "summary": {"operation": "append"},
    "x": 6}],
  "statistics": [{"snapshot-id": 5, "statistics-path": "s", "blob-metadata": [{"fields": [1]}]}],
  "partition-statistics": [{"snapshot-id": 5, "statistics-path": "p"}],
  "snapshot-log": [{"timestamp-ms": 9, "snapshot-id": 9223372036854775807}],
  "metadata-log": [{"timestamp-ms": 8, "metadata-file": "m"}]})json";

/// With sorted keys and no spaces.
std::string Canonical(std::string_view text) {
  std::string canonical;
  Must(ReadJson(text, [&](Json& json) { canonical = json.Dump(); }));
  return canonical;
}

TEST(Metadata, KeepsEverythingThatAnotherEngineWrote) {
  const TableMetadata table = Must(ParseMetadata(kRichTable));
  EXPECT_EQ(Canonical(SerializeMetadata(table)), Canonical(kRichTable));
  EXPECT_EQ(TypeName(table.CurrentSchema().Find("m")->type),
            "map<string, list<struct<d: decimal(9, 2)>>>");
  EXPECT_TRUE(table.CurrentSchema().FindById(6)->initial_default == Literal(Int128{-150}));
}

TEST(Metadata, ReadsTheOldestVersion1) {
  const TableMetadata table = Must(ParseMetadata(R"({"format-version": 1, "location": "t",
    "last-updated-ms": 1, "last-column-id": 1, "current-snapshot-id": 7,
    "schema": {"type": "struct", "fields": [{"id": 1, "name": "a", "required": true, "type": "date"}]},
    "partition-spec": [{"name": "a_day", "transform": "day", "source-id": 1}],
    "snapshots": [{"snapshot-id": 7, "timestamp-ms": 1, "manifests": ["m"]}]})"));
  EXPECT_EQ(table.CurrentSchema().fields.at(0).name, "a");
  EXPECT_EQ(table.DefaultSpec().fields.at(0).field_id, 1000);
  EXPECT_EQ(table.last_partition_id, 1000);
  EXPECT_EQ(table.CurrentSnapshot()->manifests, Strings{"m"});
}

TEST(Metadata, KeepsTransformsThatItDoesNotKnow) {
  for (const auto& [from, to] :
       {std::pair{"bucket[4]", "hilbert"}, {R"("x": 4)", R"("source-ids":[1,2])"}}) {
    const TableMetadata table = Must(ParseMetadata(ReplaceAll(kRichTable, from, to)));
    EXPECT_EQ(table.specs.back().fields.back().transform.kind, Transform::Kind::kUnknown);
    EXPECT_TRUE(SerializeMetadata(table).contains(to)) << to;
  }
}

TEST(Metadata, RefusesByName) {
  const std::vector<std::tuple<const char*, std::string, Code, const char*>> cases = {
      {R"("format-version": 2)", R"("format-version": 4)", Code::kUnsupported, "version 4"},
      {R"("long")", R"("timestamp_ns")", Code::kUnsupported, "timestamp_ns"},
      {R"("long")", R"("variant")", Code::kUnsupported, "variant"},
      {"decimal(9, 2)", "decimal(39, 2)", Code::kUnsupported, "decimal(39, 2)"},
      {R"("table-uuid": "u")", R"("encryption-keys": [{}])", Code::kUnsupported, "encrypted"},
      {"-1.50", "1E+3", Code::kUnsupported, "initial default"},
      {"[1.5", std::string(100'000, '['), Code::kUnsupported, "nests"},
      {R"("current-schema-id": 3)", R"("current-schema-id": 4)", Code::kCorrupt, "current schema"},
      {R"("default-spec-id": 1)", R"("default-spec-id": 0)", Code::kCorrupt, "partition spec"},
      {R"("current-snapshot-id": 9)", R"("current-snapshot-id": 1)", Code::kCorrupt,
       "current snapshot"},
      {R"("location": "s3://b/t")", R"("location": 1)", Code::kCorrupt, "`location` should be"},
      {R"("manifest-list")", R"("other")", Code::kCorrupt, "`manifest-list` is missing"},
      {"{", "", Code::kCorrupt, "invalid JSON"},
  };
  for (const auto& [from, to, code, named] : cases) {
    const Error error = MustFail(ParseMetadata(ReplaceAll(kRichTable, from, to)));
    EXPECT_EQ(error.code, code) << error.message;
    EXPECT_TRUE(error.message.contains(named)) << error.message;
  }
}

TEST(Metadata, LoadsFromGzip) {
  const testing::TempFolder folder;
  const std::string path = folder.path() + "/v1.gz.metadata.json";
  gzFile file = gzopen(path.c_str(), "wb");
  gzputs(file, kRichTable);
  gzclose(file);
  storage::LocalStore store(folder.path());
  EXPECT_EQ(Must(LoadVersion(store, path)).metadata.location, "s3://b/t");
  std::filesystem::resize_file(path, 100);
  EXPECT_EQ(MustFail(LoadVersion(store, path)).code, Code::kCorrupt);
}

std::string Ids(const std::vector<Field>& fields) {
  Strings parts;
  for (const Field& field : fields) {
    parts.push_back(Format("{}={}", field.name, field.id));
    if (field.type.IsNested()) parts.back() += "(" + Ids(field.type.fields) + ")";
  }
  return Join(parts, " ");
}

/// Every spec's fields, as "name=id".
Strings Specs(const TableMetadata& table) {
  Strings specs;
  for (const PartitionSpec& spec : table.specs) {
    Strings parts;
    for (const auto& field : spec.fields)
      parts.push_back(Format("{}={}", field.name, field.field_id));
    specs.push_back(Join(parts, " "));
  }
  return specs;
}

TEST(Evolve, KeepsAnIdOnlyWhereOldFilesStillRead) {
  TableMetadata table = Must(
      NewTable("t",
               {Column("a", kInt), Column("s", kStruct, {Column("x", kFloat), Column("y", kLong)}),
                Column("l", kList, {Column("", kString)}), Column("gone", kDate)},
               {}));
  EXPECT_EQ(Ids(table.CurrentSchema().fields), "a=1 s=2(x=5 y=6) l=3(element=7) gone=4");

  const std::vector<Field> columns = {
      Column("s", kStruct, {Column("y", kInt), Column("x", kDouble)}), Column("a", kLong),
      Column("l", kList, {Column("", kLong)})};
  Must(Evolve(table, columns, {}));
  EXPECT_EQ(Ids(table.CurrentSchema().fields), "s=2(y=9 x=5) a=1 l=8(element=10)");

  const std::string before = SerializeMetadata(table);
  Must(Evolve(table, columns, {}));
  EXPECT_EQ(SerializeMetadata(table), before);

  Must(Evolve(table, {Column("gone", kDate)}, {}));
  EXPECT_EQ(Ids(table.CurrentSchema().fields), "gone=11");
}

TEST(Evolve, ReusesEarlierSchemasSpecsAndPartitionFields) {
  const std::vector<Field> columns = {Column("t", kTimestampTz), Column("u", kString)};
  const std::vector first = {Term("t", "day"), Term("u", "bucket[16]")};
  TableMetadata table = Must(NewTable("t", columns, first));
  Must(Evolve(
      table, {columns[1], columns[0]},
      std::vector{Term("u", "bucket[32]"), Term("t", "day"), Term("u", "truncate[2]"), Term("u")}));
  Must(Evolve(table, columns, first));
  EXPECT_EQ(table.current_schema_id, 0);
  EXPECT_EQ(UnpartitionedSpecId(table), 2);
  EXPECT_EQ(UnpartitionedSpecId(table), 2);
  EXPECT_EQ(table.default_spec_id, 0);
  EXPECT_EQ(Specs(table), (Strings{"t_day=1000 u_bucket=1001",
                                   "u_bucket_32=1002 t_day=1000 u_trunc=1003 u=1004", ""}));
}

TEST(Evolve, KeepsPartitionNamesApartFromColumns) {
  const std::vector terms = {Term("t", "day"), Term("k")};
  TableMetadata table = Must(NewTable("t", {Column("t", kDate), Column("k", kInt)}, terms));
  Must(Evolve(table, {Column("t", kDate), Column("k", kString), Column("t_day", kInt)}, terms));
  EXPECT_EQ(Specs(table), (Strings{"t_day_1000=1000 k_1001=1001", "t_day_1000=1000 k=1002"}));
}

TEST(Evolve, ForgetsTheSortOrderAndIdentifierOfADroppedColumn) {
  TableMetadata table = Must(ParseMetadata(kRichTable));
  Must(Evolve(table, {table.CurrentSchema().fields[0]}, {}));
  EXPECT_EQ(table.default_sort_order_id, 2);
  EXPECT_EQ(table.CurrentSchema().identifier_field_ids, std::vector{1});
  Must(Evolve(table, {Column("id", kString)}, {}));
  EXPECT_EQ(table.default_sort_order_id, 0);
  EXPECT_TRUE(table.sort_orders == std::vector{SortOrder{}});
  EXPECT_TRUE(table.CurrentSchema().identifier_field_ids.empty());
}

TEST(Evolve, ChangesNothingWhenItFails) {
  TableMetadata table = Must(NewTable("t", {Column("time", kDate)}, {}));
  const std::string before = SerializeMetadata(table);
  const std::vector<Field> columns = {Column("time", kDate), Column("x", kDouble)};
  EXPECT_EQ(MustFail(Evolve(table, columns, std::vector{Term("tme")})).hint,
            "did you mean `time`?");
  EXPECT_FALSE(Evolve(table, columns, std::vector{Term("x", "bucket[2]")}));
  EXPECT_FALSE(Evolve(table, columns, std::vector{Term("time", "hour")}));
  EXPECT_FALSE(Evolve(table, columns, std::vector{Term("time", "day"), Term("time", "year")}));
  EXPECT_FALSE(Evolve(table, {columns[1], columns[1]}, {}));
  EXPECT_EQ(SerializeMetadata(table), before);
}

}  // namespace
}  // namespace podium::iceberg
