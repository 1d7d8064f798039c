// Avro files: the first byte picks a manifest, a manifest list or a Hudi commit.

#include "tables/hudi/timeline.h"
#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/avro/encoder.h"
#include "tables/iceberg/manifests/manifest.h"
#include "target.h"
#include "unit/tables/iceberg/fixtures.h"

namespace podium::fuzz {
namespace {

using namespace iceberg;

/// So that a mutation reaches the records.
std::string Uncompressed(std::string_view file) {
  const avro::Container container = Must(avro::ReadContainer(file));
  const std::string sync(16, 's');
  avro::Encoder out;
  out.Fixed("Obj\1");
  out.Items(avro::Header{{"avro.schema", container.header.at("avro.schema")}},
            [&](const auto& entry) {
              out.Bytes(entry.first);
              out.Bytes(entry.second);
            });
  out.Fixed(sync);
  out.Long(container.record_count);
  out.Bytes(container.records);
  out.Fixed(sync);
  return out.bytes();
}

const TableMetadata& Table() {
  static const TableMetadata table = Creation("mem://lake", "t", {}).draft;
  return table;
}

}  // namespace

std::vector<std::string> Seeds() {
  DataFile file = Data("a", 7);
  file.null_counts = {{1, 0}, {2, 3}};
  file.lower_bounds = file.upper_bounds = {{1, "12345678"}};
  file.split_offsets = {4, 50};
  const std::vector<ManifestEntry> entries = {{.file = file}, {.file = Data("b")}};
  EncodedManifest manifest = Must(EncodeManifests(Table(), {.id = 1}, entries)).at(0);
  manifest.description.path = "manifest";
  const std::string list = EncodeManifestList({.id = 1}, {&manifest.description, 1});
  const std::string commit = formats::hudi::EncodeCommit(
      {{{"a-0_0-0-0_10.parquet", 1, 2}}, {{"", {"b-0"}}}, {{"schema", "{}"}}}, true);
  return {"m" + manifest.bytes, "m" + Uncompressed(manifest.bytes), "l" + Uncompressed(list),
          "h" + Uncompressed(commit)};
}

void Try(std::string_view input) {
  if (input.empty()) return;
  MemoryStore store;
  store.files["file"] = input.substr(1);
  if (input[0] == 'm')
    std::ignore = ReadManifest(store, Table(), {.path = "file", .first_row_id = 1});
  if (input[0] == 'l') std::ignore = ReadManifestList(store, {.manifest_list = "file"});
  if (input[0] == 'h') std::ignore = formats::hudi::ReadCommit(store, {.location = "file"});
}

}  // namespace podium::fuzz
