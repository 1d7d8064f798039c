#include "tables/formats/outside.h"

#include <array>
#include <filesystem>

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/storage/object_service.h"

namespace podium::formats {
namespace {

struct Reader {
  std::string_view format;
  std::string_view own_folder;
  Result<std::string> (*version)(lake::Services, const std::string&);
  Result<OutsideRows> (*read)(lake::Services, const std::string&);
};

/// A table that has several formats is read as the first. Delta's log names its current version,
/// which a folder of Iceberg metadata may not.
constexpr auto kReaders = std::to_array<Reader>({
    {"delta", "_delta_log", DeltaVersion, ReadDelta},
    {"hudi", ".hoodie", HudiVersion, ReadHudi},
    {"iceberg", "metadata", IcebergVersion, ReadIceberg},
});

Result<const Reader*> FindReader(storage::ObjectStore& store, const Outside& table) {
  if (!table.location.starts_with("file:") && !storage::IsRemote(table.location)) {
    return Fail(Code::kUnsupported,
                "it is neither a local path nor on " + storage::RemoteSchemes());
  }
  if (IsIcebergMetadataFile(table.location)) {
    if (table.format.empty() || table.format == "iceberg") return &kReaders.back();
    return Fail(Code::kNotFound, Format("it is not a {} table", table.format));
  }
  std::vector<std::string> sought;
  for (const Reader& reader : kReaders) {
    if (!table.format.empty() && reader.format != table.format) continue;
    const std::string folder = Format("{}/{}", table.location, reader.own_folder);
    if (!PODIUM_TRY(store.List(folder)).empty()) return &reader;
    sought.push_back(Format("{}/", reader.own_folder));
  }
  return Fail(Code::kNotFound, "there is no table there",
              Format("give the folder that holds {}", Join(sought, " or ")));
}

template <typename T>
Result<T> Call(Result<T> (*Reader::*function)(lake::Services, const std::string&),
               lake::Services services, const Outside& table) {
  const sql::EmbeddedScope embedded(services.engine);
  const auto call = [&](const Reader* reader) {
    return (reader->*function)(services, table.location);
  };
  return Within("cannot read " + storage::LocalPath(table.location),
                FindReader(services.store, table).and_then(call));
}

}  // namespace

Outside Outside::At(std::string_view written, std::string format, const std::string& folder) {
  std::string location(written);
  if (written.starts_with("file:") || !written.contains("://")) {
    const auto path = std::filesystem::path(folder) / storage::LocalPath(written);
    location = storage::FileUri(path.lexically_normal().native());
  }
  while (location.ends_with('/')) location.pop_back();
  return {std::move(location), std::move(format)};
}

Result<sql::Relation> OutsideRows::Scan(lake::Services services) const {
  sql::Relation stored = PODIUM_TRY(lake::ScanSql(services, schema, slices));
  if (loose_rows.empty()) return stored;
  const sql::Relation loose = PODIUM_TRY(services.engine.executor().Shard(loose_rows, "", 0));
  return PODIUM_RELATION("FROM {stored} UNION ALL FROM {loose}", stored, loose);
}

Result<std::string> OutsideVersion(lake::Services services, const Outside& table) {
  return Call(&Reader::version, services, table);
}

Result<OutsideRows> ReadOutside(lake::Services services, const Outside& table) {
  return Call(&Reader::read, services, table);
}

}  // namespace podium::formats
