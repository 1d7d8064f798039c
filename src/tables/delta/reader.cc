#include <algorithm>
#include <array>

#include "base/text.h"
#include "tables/delta/log.h"
#include "tables/delta/schema.h"
#include "tables/delta/vectors.h"
#include "tables/formats/common.h"
#include "tables/formats/outside.h"
#include "tables/lake/types/types.h"

namespace podium::formats {
namespace {

/// The variant features only allow that type, and a column that has it is refused.
constexpr auto kReaderFeatures = std::to_array<std::string_view>(
    {"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck",
     "typeWidening", "typeWidening-preview", "variantType", "variantType-preview",
     "variantShredding", "variantShredding-preview"});

Result<void> CheckReadable(const delta::State& state) {
  if (state.protocol.reader_version > 3) {
    return Unsupported(Format("Delta reader version {}", state.protocol.reader_version));
  }
  for (const std::string& feature : state.protocol.reader_features) {
    if (std::ranges::contains(kReaderFeatures, feature)) continue;
    return Unsupported(Format("the Delta feature `{}`", Abbreviate(feature, 60)));
  }
  if (state.metadata.provider == "parquet") return {};
  return Unsupported(Format("{} files", Abbreviate(state.metadata.provider, 60)));
}

Result<std::set<int>> PartitionIds(const delta::Metadata& metadata,
                                   const delta::MappedSchema& mapped) {
  std::set<int> ids;
  for (const std::string& name : metadata.partition_columns) {
    const auto column = std::ranges::find_if(mapped.schema.fields, [&](const auto& field) {
      return EqualsIgnoringCase(field.name, name) && mapped.mapping.names.contains(field.id);
    });
    if (column == mapped.schema.fields.end()) {
      return Fail(Code::kCorrupt, Format("it lacks its partition column `{}`", name));
    }
    ids.insert(column->id);
  }
  return ids;
}

std::map<int, std::string> PartitionValues(const delta::MappedSchema& mapped,
                                           const delta::File& file) {
  std::map<int, std::string> values;
  for (const int id : mapped.mapping.not_in_files) {
    const iceberg::Field* column = mapped.schema.FindById(id);
    for (const auto& [key, value] : file.partition_values) {
      if (!EqualsIgnoringCase(key, mapped.mapping.names.at(column->id)[0])) continue;
      const bool is_binary = column->type.kind == iceberg::Kind::kBinary;
      values[column->id] = is_binary ? lake::LiteralText(column->type, value) : value;
    }
  }
  return values;
}

}  // namespace

Result<std::string> DeltaVersion(lake::Services services, const std::string& location) {
  const delta::Log log = PODIUM_TRY(delta::ListLog(services.store, location));
  if (log.commits.empty()) return std::to_string(log.LastVersion());
  // A table that was made anew may have reached the same number.
  const storage::StoredFile& last = log.commits.rbegin()->second;
  return Format("{}/{}/{}", log.LastVersion(), last.size, last.modified);
}

Result<OutsideRows> ReadDelta(lake::Services services, const std::string& location) {
  const delta::Log log = PODIUM_TRY(delta::ListLog(services.store, location));
  const delta::State state = PODIUM_TRY(delta::Replay(services, log));
  PODIUM_TRY(CheckReadable(state));
  delta::MappedSchema mapped = PODIUM_TRY(delta::ReadSchema(state.metadata));
  mapped.mapping.not_in_files = PODIUM_TRY(PartitionIds(state.metadata, mapped));

  std::vector<iceberg::DataFile> files;
  files.reserve(state.files.size());
  for (const auto& [key, file] : state.files) {
    std::string path = delta::Locate(location, file.path);
    if (!files.empty() && files.back().path == path) {
      return Fail(Code::kCorrupt, Format("its log holds {} twice", file.path));
    }
    files.push_back({.path = std::move(path),
                     .record_count = file.records.value_or(-1),
                     .size_bytes = file.size_bytes});
  }
  lake::Slices slices = PODIUM_TRY(WholeFiles(
      services, std::move(files), std::make_shared<const lake::NameMapping>(mapped.mapping)));

  delta::VectorReader vectors(services.store, location);
  auto slice = slices.begin();
  for (const auto& [key, file] : state.files) {
    slice->if_absent = PartitionValues(mapped, file);
    if (file.vector) {
      const lake::RowSet deleted = PODIUM_TRY(vectors.Read(*file.vector));
      // The count is then too low, and would hide the file's last rows.
      if (!deleted.empty() && deleted.back() >= slice->file->record_count) {
        return Fail(Code::kCorrupt, Format("its log deletes a row past the end of {}", file.path));
      }
      slice->rows -= deleted;
    }
    ++slice;
  }
  return OutsideRows{mapped.schema, std::move(slices)};
}

}  // namespace podium::formats
