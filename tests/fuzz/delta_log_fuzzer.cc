// A Delta commit: its actions, its schema, and the vectors that it names.

#include "tables/delta/schema.h"
#include "tables/delta/vectors.h"
#include "tables/iceberg/json.h"
#include "tables/lake/read/deletion_vector.h"
#include "target.h"
#include "unit/tables/iceberg/fixtures.h"

namespace podium::fuzz {
namespace {

using namespace formats::delta;
using iceberg::Column;
using iceberg::Kind;

const std::string& Blob() {
  static const std::string blob = lake::EncodeDeletionVector(lake::RowSet::All(3));
  return blob;
}

/// Holds one file of vectors, under every name.
class VectorStore : public iceberg::MemoryStore {
 public:
  Result<std::string> Read(const std::string& /*location*/) override { return "\1" + Blob(); }
};

}  // namespace

std::vector<std::string> Seeds() {
  const iceberg::Field map =
      Column("m", Kind::kMap, {Column("key", Kind::kString), Column("value", Kind::kDate)});
  const iceberg::Schema schema{
      .fields = {{1, "d", {Kind::kDecimal, 9, 2}}, Column("l", Kind::kList, {map})}};
  const auto metadata = [](std::string_view fields, std::string_view mode) {
    return Format(
        R"({{"metaData":{{"id":"t","format":{{"provider":"parquet"}},"schemaString":{},)"
        R"("partitionColumns":["d"],"configuration":{{"delta.columnMapping.mode":"{}"}}}}}})",
        iceberg::JsonString(fields), mode);
  };
  const auto action = [](std::string_view kind, const VectorRef& vector) {
    return Format(R"({{"{}":{{"path":"d=1/a%20b","partitionValues":{{"d":"1"}},"size":1,)"
                  R"("stats":"{{\"numRecords\":9}}","deletionVector":{}}}}})"
                  "\n",
                  kind, vector.ToJson());
  };
  const VectorRef stored = VectorFile().Add(Blob(), 3);
  return {metadata(testing::Must(SchemaString(schema.fields)), "none"),
          metadata(R"({"type":"struct","fields":[{"name":"d","type":"long","metadata":)"
                   R"({"delta.columnMapping.id":1,"delta.columnMapping.physicalName":"c"}}]})",
                   "id"),
          action("add", stored) + action("remove", {"p", "/v.bin", 1, 20, 3}),
          action("add", {"i", "^Bg9^000000000000000", {}, 12, 0}),
          R"({"protocol":{"minReaderVersion":3,"readerFeatures":["deletionVectors"]}})"};
}

void Try(std::string_view input) {
  State state;
  Extras extras;
  if (!ApplyActions(input, state, extras)) return;
  if (const Result<MappedSchema> mapped = ReadSchema(state.metadata)) {
    for (const iceberg::Field& column : mapped->schema.fields) {
      PODIUM_CHECK(mapped->mapping.names.contains(column.id));
    }
  }
  VectorStore store;
  VectorReader vectors(store, "table");
  for (const auto& [key, file] : state.files) {
    Locate("table", file.path);
    if (file.vector) std::ignore = vectors.Read(*file.vector);
  }
}

}  // namespace podium::fuzz
