
#include <array>

#include "base/text.h"
#include "tables/catalog/rest_server/calls.h"
#include "tables/catalog/rest_server/commits.h"
#include "tables/catalog/rest_server/table_updates.h"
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
  PODIUM_TRY(DescribeNamespace(lake, name.space));
  if (PODIUM_TRY(lake.catalog->Find(name))) {
    return Refuse(409, "AlreadyExistsException",
                  Format("the table `{}` already exists", name.ToString()));
  }
  return CheckMayWrite(lake, name);
}

/// Whether any table's own folder is inside `folder`, or around it.
Outcome<bool> IsInUse(const ServedLake& lake, const std::string& folder) {
  const std::string ours = lake.store->EnginePath(folder) + "/";
  const iceberg::Listing tables = PODIUM_TRY(lake.catalog->List());
  for (const auto& [name, location] : tables) {
    const std::string file = lake.store->EnginePath(location);
    const std::string theirs = file.substr(0, file.rfind("/metadata/")) + "/";
    if (theirs.starts_with(ours) || ours.starts_with(theirs)) return true;
  }
  return false;
}

}  // namespace

Outcome<Document> ListTables(const Call& call) {
  const std::string& space = call.name.space;
  PODIUM_TRY(DescribeNamespace(call.lake, space));
  Document listed = Document::array();
  const iceberg::Listing tables = PODIUM_TRY(call.lake.catalog->List());
  for (const auto& [name, location] : tables) {
    if (name.space == space)
      listed.push_back({{"namespace", Split(space, ".")}, {"name", name.name}});
  }
  return Document{{"identifiers", listed}};
}

Outcome<Document> LoadTable(const Call& call) {
  const std::string location = PODIUM_TRY(MetadataLocationOf(call.lake, call.name));
  Document metadata = PODIUM_TRY(ReadDocument(*call.lake.store, location));
  return Document{{"metadata-location", location}, {"metadata", std::move(metadata)}};
}

Outcome<Document> CreateTable(const Call& call) {
  const TableName name{call.name.space, call.body.at("name")};
  PODIUM_TRY(CheckMayCreate(call.lake, name));
  const Document& given = Member(call.body, "location");
  const std::string location =
      given.is_null() ? PODIUM_TRY(NewLocation(call.lake, name)) : given.get<std::string>();
  const Document updates = PODIUM_TRY(UpdatesToCreate(call.body, location));
  if (Member(call.body, "stage-create") == true) {
    Document staged = PODIUM_TRY(DraftTable(call.lake, name, {}, updates));
    return Document{{"metadata", std::move(staged)}};
  }
  const Document requirements = Document::array({{{"type", "assert-create"}}});
  return PODIUM_TRY(CommitChanges(call.lake, {{name, requirements, updates}})).front();
}

Outcome<Document> RegisterTable(const Call& call) {
  const Swap swap{
      {call.name.space, call.body.at("name")}, std::nullopt, call.body.at("metadata-location")};
  PODIUM_TRY(CheckMayCreate(call.lake, swap.name));
  if (!swap.next.ends_with(".json") && !swap.next.ends_with(".json.gz")) {
    return BadRequest("`metadata-location` must name a .json file");
  }
  if (const Result<Document> metadata = ReadDocument(*call.lake.store, swap.next); !metadata) {
    return BadRequest(metadata.error().message);
  }
  PODIUM_TRY(call.lake.catalog->Apply({&swap, 1}));
  return LoadTable({call.lake, call.request, swap.name});
}

Outcome<Document> UpdateTable(const Call& call) {
  const RestChange change{call.name, call.body.at("requirements"), call.body.at("updates")};
  return PODIUM_TRY(CommitChanges(call.lake, {change})).front();
}

Outcome<Document> CommitTransaction(const Call& call) {
  std::vector<RestChange> changes;
  for (const Document& change : call.body.at("table-changes")) {
    TableName name = PODIUM_TRY(NameIn(change.at("identifier")));
    changes.push_back({std::move(name), change.at("requirements"), change.at("updates")});
  }
  PODIUM_TRY(CommitChanges(call.lake, changes));
  return Document();
}

Outcome<Document> RenameTable(const Call& call) {
  const TableName from = PODIUM_TRY(NameIn(call.body.at("source")));
  const TableName to = PODIUM_TRY(NameIn(call.body.at("destination")));
  const std::string location = PODIUM_TRY(MetadataLocationOf(call.lake, from));
  PODIUM_TRY(CheckMayWrite(call.lake, from));
  PODIUM_TRY(CheckMayCreate(call.lake, to));
  const std::array<Swap, 2> swaps = {Swap{from, location, ""}, Swap{to, std::nullopt, location}};
  PODIUM_TRY(call.lake.catalog->Apply(swaps));
  return Document();
}

Outcome<Document> DropTable(const Call& call) {
  const bool purge = ToLower(call.request.Query("purgeRequested").value_or("")) == "true";
  const Swap drop{call.name, PODIUM_TRY(MetadataLocationOf(call.lake, call.name)), ""};
  PODIUM_TRY(CheckMayWrite(call.lake, call.name));
  PODIUM_TRY(call.lake.catalog->Apply({&drop, 1}));
  const std::string file = drop.base.value_or("");
  const std::string folder = file.substr(0, file.rfind("/metadata/"));
  if (!purge || !CheckLocation(call.lake, call.name, folder) ||
      PODIUM_TRY(IsInUse(call.lake, folder))) {
    return Document();
  }
  const std::vector<storage::StoredFile> files = PODIUM_TRY(call.lake.store->List(folder));
  for (const storage::StoredFile& stored : files)
    PODIUM_TRY(call.lake.store->Remove(stored.location));
  return Document();
}

}  // namespace podium::catalog
