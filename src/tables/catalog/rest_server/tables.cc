#include "tables/catalog/rest_server/tables.h"

#include <array>

#include "base/text.h"
#include "tables/catalog/rest_server/commits.h"
#include "tables/catalog/rest_server/creation.h"
#include "tables/catalog/rest_server/namespaces.h"
#include "tables/catalog/rest_server/write_rules.h"

namespace podium::catalog {
namespace {

using iceberg::Swap;
using iceberg::TableName;

Outcome<TableName> NameIn(const Document& identifier) {
  return TableName{PODIUM_TRY(JoinLevels(identifier.at("namespace"))), identifier.at("name")};
}

Outcome<std::string> MetadataLocationOf(const ServedLake& lake, const TableName& name) {
  std::optional<std::string> location = PODIUM_TRY(lake.catalog->Find(name));
  if (!location) return NoSuchTable(name);
  return *std::move(location);
}

Outcome<void> CheckMayCreate(const ServedLake& lake, const TableName& name) {
  PODIUM_TRY(CheckName(name.name));
  PODIUM_TRY(LoadNamespace(lake, name.space));
  if (PODIUM_TRY(lake.catalog->Find(name))) {
    return Refuse(409, "AlreadyExistsException",
                  Format("the table `{}` already exists", name.ToString()));
  }
  return CheckMayWrite(lake, name);
}

/// Whether any table's own folder is inside `folder`, or around it.
Outcome<bool> IsInUse(const ServedLake& lake, const std::string& folder) {
  const std::string ours = lake.store->EnginePath(folder) + "/";
  const std::vector<iceberg::CatalogEntry> tables = PODIUM_TRY(lake.catalog->List());
  for (const iceberg::CatalogEntry& table : tables) {
    const std::string file = lake.store->EnginePath(table.metadata_location);
    const std::string theirs = file.substr(0, file.rfind("/metadata/")) + "/";
    if (theirs.starts_with(ours) || ours.starts_with(theirs)) return true;
  }
  return false;
}

}  // namespace

Outcome<Document> ListTables(const ServedLake& lake, const std::string& space) {
  PODIUM_TRY(LoadNamespace(lake, space));
  Document listed = Document::array();
  const std::vector<iceberg::CatalogEntry> tables = PODIUM_TRY(lake.catalog->List());
  for (const auto& [name, location] : tables) {
    if (name.space == space)
      listed.push_back({{"namespace", LevelsOf(space)}, {"name", name.name}});
  }
  return Document{{"identifiers", listed}};
}

Outcome<Document> LoadTable(const ServedLake& lake, const TableName& name) {
  const std::string location = PODIUM_TRY(MetadataLocationOf(lake, name));
  Document metadata = PODIUM_TRY(ReadDocument(*lake.store, location));
  return Document{{"metadata-location", location}, {"metadata", std::move(metadata)}};
}

Outcome<Document> CreateTable(const ServedLake& lake, const std::string& space,
                              const Document& request) {
  const TableName name{space, request.at("name")};
  PODIUM_TRY(CheckMayCreate(lake, name));
  const Document& given = Member(request, "location");
  const std::string location =
      given.is_null() ? PODIUM_TRY(NewLocation(lake, name)) : given.get<std::string>();
  const Document updates = PODIUM_TRY(UpdatesToCreate(request, location));
  if (Member(request, "stage-create") == true) {
    Document staged = PODIUM_TRY(DraftTable(lake, name, {}, updates));
    return Document{{"metadata", std::move(staged)}};
  }
  const Document requirements = Document::array({{{"type", "assert-create"}}});
  return PODIUM_TRY(CommitChanges(lake, {{name, requirements, updates}})).front();
}

Outcome<Document> RegisterTable(const ServedLake& lake, const std::string& space,
                                const Document& request) {
  const Swap swap{{space, request.at("name")}, std::nullopt, request.at("metadata-location")};
  PODIUM_TRY(CheckMayCreate(lake, swap.name));
  if (!swap.next.ends_with(".json") && !swap.next.ends_with(".json.gz")) {
    return Refuse(400, "BadRequestException", "`metadata-location` must name a .json file");
  }
  if (const Result<Document> metadata = ReadDocument(*lake.store, swap.next); !metadata) {
    return Refuse(400, "BadRequestException", metadata.error().message);
  }
  PODIUM_TRY(lake.catalog->Apply({&swap, 1}));
  return LoadTable(lake, swap.name);
}

Outcome<Document> UpdateTable(const ServedLake& lake, const TableName& name,
                              const Document& request) {
  const RequestedChange change{name, request.at("requirements"), request.at("updates")};
  return PODIUM_TRY(CommitChanges(lake, {change})).front();
}

Outcome<Document> CommitTransaction(const ServedLake& lake, const Document& request) {
  std::vector<RequestedChange> changes;
  for (const Document& change : request.at("table-changes")) {
    TableName name = PODIUM_TRY(NameIn(change.at("identifier")));
    changes.push_back({std::move(name), change.at("requirements"), change.at("updates")});
  }
  PODIUM_TRY(CommitChanges(lake, changes));
  return Document();
}

Outcome<Document> RenameTable(const ServedLake& lake, const Document& request) {
  const TableName from = PODIUM_TRY(NameIn(request.at("source")));
  const TableName to = PODIUM_TRY(NameIn(request.at("destination")));
  const std::string location = PODIUM_TRY(MetadataLocationOf(lake, from));
  PODIUM_TRY(CheckMayWrite(lake, from));
  PODIUM_TRY(CheckMayCreate(lake, to));
  const std::array<Swap, 2> swaps = {Swap{from, location, ""}, Swap{to, std::nullopt, location}};
  PODIUM_TRY(lake.catalog->Apply(swaps));
  return Document();
}

Outcome<Document> DropTable(const ServedLake& lake, const TableName& name, bool purge) {
  const Swap drop{name, PODIUM_TRY(MetadataLocationOf(lake, name)), ""};
  PODIUM_TRY(CheckMayWrite(lake, name));
  PODIUM_TRY(lake.catalog->Apply({&drop, 1}));
  const std::string file = drop.base.value_or("");
  const std::string folder = file.substr(0, file.rfind("/metadata/"));
  if (!purge || !CheckLocation(lake, name, folder) || PODIUM_TRY(IsInUse(lake, folder))) {
    return Document();
  }
  const std::vector<storage::StoredFile> files = PODIUM_TRY(lake.store->List(folder));
  for (const storage::StoredFile& stored : files) PODIUM_TRY(lake.store->Remove(stored.location));
  return Document();
}

}  // namespace podium::catalog
