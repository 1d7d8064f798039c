#include "tables/catalog/rest_client/remote_tables.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "io/http/percent.h"
#include "io/storage/checksum.h"
#include "tables/catalog/rest_client/table_diff.h"
#include "tables/iceberg/metadata.h"

namespace podium::catalog {
namespace {

using iceberg::TableName;

/// Where a catalog cannot create a table with its rows, this marks the empty one that comes first.
constexpr const char* kUnfinishedProperty = "podium.unfinished";

constexpr std::string_view kEnvironmentLead = "env_";
constexpr std::string_view kEnvironmentEnd = "__";

bool IsUnfinished(const RemoteTable& table) {
  return Member(table.metadata, "properties").contains(kUnfinishedProperty);
}

Document CreateRequest(const TableName& name, const Document& metadata) {
  return {{"name", name.name},
          {"location", metadata.at("location")},
          {"schema", metadata.at("schemas").at(0)},
          {"partition-spec", metadata.at("partition-specs").at(0)},
          {"properties", {{"format-version", TextOf(metadata.at("format-version"))}}},
          {"stage-create", true}};
}

}  // namespace

bool RemoteTable::IsGcEnabled() const {
  return iceberg::IsGcEnabled(metadata.value("properties", iceberg::Properties()));
}

RestChange ChangeOf(const TableName& name, const RemoteTable& current, Document updates) {
  if (!current.IsGcEnabled()) {
    std::erase_if(updates.get_ref<Document::array_t&>(), [](const Document& update) {
      return update.at("action") == "remove-snapshots" || update.at("action") == "remove-schemas";
    });
  }
  return {name, RequirementsOf(current.metadata), std::move(updates)};
}

RemoteTables::RemoteTables(RestConnection connection, const std::string& environment,
                           storage::ObjectStore& store)
    : connection_(std::move(connection)),
      space_prefix_(environment.empty()
                        ? ""
                        : Format("{}{}{}", kEnvironmentLead, environment, kEnvironmentEnd)),
      store_(store) {}

Result<std::vector<TableName>> RemoteTables::Names() {
  std::vector<TableName> names;
  const Document spaces = PODIUM_TRY(AllPages("namespaces", "namespaces"));
  for (const Document& levels : spaces) {
    const std::optional<std::string> space = OwnSpace(levels.at(0).get<std::string>());
    if (!space || levels.size() > 1) continue;
    const Result<Document> tables = AllPages(TablesPath(*space), "identifiers");
    if (!tables) {
      // Others' namespaces may be closed to this user, or be dropped meanwhile.
      if (tables.error().code != Code::kIo && !iceberg::IsPipelineSpace(*space)) continue;
      return std::unexpected(tables.error());
    }
    for (const Document& table : *tables) names.push_back({*space, table.at("name")});
  }
  return names;
}

Result<RemoteTable> RemoteTables::Load(const TableName& name) {
  RemoteTable table = PODIUM_TRY(LoadEvenIfUnfinished(name));
  if (IsUnfinished(table)) return RemoteTable();
  return table;
}

Result<RemoteTable> RemoteTables::Create(const TableName& name, const Document& metadata) {
  // Polaris wants a table's folder inside its namespace's.
  const Document place = {{"location", Format("{}/{}", store_.Root(), name.space)}};
  PODIUM_TRY(CreateSpace(name.space, place));
  Result<RemoteTable> table = CreateInSpace(name, metadata);
  if (table || table.error().code != Code::kUnsupported || space_prefix_.empty()) return table;

  // An environment's namespace may be from when the catalog chose its folder.
  const http::ClientReply moved =
      PODIUM_TRY(connection_.Send("POST", SpacePath(name.space) + "/properties",
                                  {{"updates", place}, {"removals", Document::array()}}));
  if (moved.succeeded()) return CreateInSpace(name, metadata);
  table.error().message += "; for its namespace, " + connection_.Refusal(moved).error().message;
  return table;
}

/// If this is refused, the namespace exists, or the next request is refused too.
Result<void> RemoteTables::CreateSpace(const std::string& space, const Document& properties) {
  Document request = {{"namespace", Document::array({space_prefix_ + space})},
                      {"properties", properties}};
  const http::ClientReply reply = PODIUM_TRY(connection_.Send("POST", "namespaces", request));
  if (reply.succeeded() || reply.status == 409) return {};
  // A catalog that places its namespaces itself may still let a table lie elsewhere.
  request["properties"] = Document::object();
  PODIUM_TRY(connection_.Send("POST", "namespaces", request));
  return {};
}

Result<RemoteTable> RemoteTables::CreateInSpace(const TableName& name, const Document& metadata) {
  const Document request = CreateRequest(name, metadata);
  const http::ClientReply staged =
      PODIUM_TRY(connection_.Send("POST", TablesPath(name.space), request));
  if (staged.succeeded()) {
    Document adopted = metadata;
    adopted["table-uuid"] = PODIUM_TRY(connection_.BodyOf(staged)).at("metadata").at("table-uuid");
    return Commit({name, RequirementsOf({}), UpdatesBetween({}, adopted)});
  }
  const Result<RemoteTable> empty = CreateUnfinished(name, request);
  if (!empty && empty.error().code == Code::kUnsupported) {
    // Lakekeeper creates no table in a folder that has files, and ours are written first.
    Result<RemoteTable> registered = Register(name, metadata);
    if (registered || registered.error().code == Code::kIo) return registered;
  }
  if (!empty) return empty;
  if (empty->metadata.at("last-column-id") != metadata.at("last-column-id")) {
    return Fail(Code::kUnsupported,
                Format("an empty {} with other columns is in the catalog", name.ToString()),
                "drop that table, and run again");
  }
  return Commit({name, RequirementsOf(empty->metadata), UpdatesBetween(empty->metadata, metadata)});
}

Result<RemoteTable> RemoteTables::Commit(const RestChange& change) {
  return TableIn(PODIUM_TRY(connection_.Send("POST", PathOf(change.name), RequestFor(change))));
}

void RemoteTables::TryToCommitTogether(const std::vector<RestChange>& changes) {
  if (!connection_.offers_transactions()) return;
  Document requests = Document::array();
  for (const RestChange& change : changes) requests.push_back(RequestFor(change));
  std::ignore = connection_.Send("POST", "transactions/commit", {{"table-changes", requests}});
}

Result<void> RemoteTables::Drop(const TableName& name) {
  const http::ClientReply reply =
      PODIUM_TRY(connection_.Send("DELETE", PathOf(name) + "?purgeRequested=false"));
  if (reply.succeeded() || (reply.status == 404 && !PODIUM_TRY(IsListed(name)))) return {};
  return connection_.Refusal(reply);
}

Result<Document> RemoteTables::AllPages(const std::string& path, const char* key) {
  Document items = Document::array();
  std::set<std::string> queries;
  for (std::string query;;) {
    const Document page =
        PODIUM_TRY(connection_.BodyOf(PODIUM_TRY(connection_.Send("GET", path + query))));
    for (const Document& item : Member(page, key)) items.push_back(item);
    const Document& token = Member(page, "next-page-token");
    if (!token.is_string() || token.get<std::string>().empty()) return items;
    query = "?pageToken=" + http::PercentEncode(token.get<std::string>());
    if (!queries.insert(query).second) {
      return Fail(Code::kIo, Format("the catalog's list of {} goes round in a circle", path));
    }
  }
}

Result<bool> RemoteTables::IsListed(const TableName& name) {
  const Document spaces = PODIUM_TRY(AllPages("namespaces", "namespaces"));
  const Document space = Document::array({space_prefix_ + name.space});
  if (std::find(spaces.begin(), spaces.end(), space) == spaces.end()) return false;
  const Document tables = PODIUM_TRY(AllPages(TablesPath(name.space), "identifiers"));
  return FindItem(tables, "name", name.name) != nullptr;
}

Result<RemoteTable> RemoteTables::TableIn(const http::ClientReply& reply) {
  Document body = PODIUM_TRY(connection_.BodyOf(reply));
  return RemoteTable{body.at("metadata-location"), std::move(body.at("metadata"))};
}

Result<RemoteTable> RemoteTables::LoadEvenIfUnfinished(const TableName& name) {
  const http::ClientReply reply = PODIUM_TRY(connection_.Send("GET", PathOf(name)));
  if (reply.status != 404) return TableIn(reply);
  if (!PODIUM_TRY(IsListed(name))) return RemoteTable();
  // It may have been created between the two requests.
  Result<RemoteTable> table = TableIn(PODIUM_TRY(connection_.Send("GET", PathOf(name))));
  if (table || table.error().code != Code::kNotFound) return table;
  return Fail(Code::kIo, Format("{} is listed, but {}", name.ToString(), table.error().message),
              "check any proxy in front of the catalog, and run again");
}

Result<RemoteTable> RemoteTables::CreateUnfinished(const TableName& name, Document request) {
  request["stage-create"] = false;
  request["properties"][kUnfinishedProperty] = "true";
  const http::ClientReply reply =
      PODIUM_TRY(connection_.Send("POST", TablesPath(name.space), request));
  if (reply.succeeded()) return TableIn(reply);
  RemoteTable earlier = PODIUM_TRY(LoadEvenIfUnfinished(name));
  if (IsUnfinished(earlier)) return earlier;
  return connection_.Refusal(reply);
}

Result<RemoteTable> RemoteTables::Register(const TableName& name, const Document& metadata) {
  const std::string text = TextOf(metadata);
  const std::string file =
      Format("{}/metadata/00000-{}.metadata.json", metadata.at("location").get<std::string>(),
             storage::UuidForBytes(text));
  PODIUM_TRY(store_.Write(file, text));
  const std::string path = SpacePath(name.space) + "/register";
  return TableIn(PODIUM_TRY(
      connection_.Send("POST", path, {{"name", name.name}, {"metadata-location", file}})));
}

Document RemoteTables::RequestFor(const RestChange& change) const {
  return {{"identifier",
           {{"namespace", Document::array({space_prefix_ + change.name.space})},
            {"name", change.name.name}}},
          {"requirements", change.requirements},
          {"updates", change.updates}};
}

std::optional<std::string> RemoteTables::OwnSpace(const std::string& remote_space) const {
  const size_t end = remote_space.rfind(kEnvironmentEnd);
  const size_t start = end == std::string::npos ? 0 : end + kEnvironmentEnd.size();
  const bool is_an_environments = remote_space.starts_with(kEnvironmentLead) &&
                                  iceberg::IsPipelineSpace(remote_space.substr(start));
  const size_t prefix_length = is_an_environments ? start : 0;
  if (remote_space.substr(0, prefix_length) != space_prefix_) return std::nullopt;
  return remote_space.substr(prefix_length);
}

std::string RemoteTables::SpacePath(const std::string& space) const {
  return "namespaces/" + http::PercentEncode(space_prefix_ + space);
}

std::string RemoteTables::TablesPath(const std::string& space) const {
  return SpacePath(space) + "/tables";
}

std::string RemoteTables::PathOf(const TableName& name) const {
  return Format("{}/{}", TablesPath(name.space), http::PercentEncode(name.name));
}

}  // namespace podium::catalog
