#include <array>

#include "base/text.h"
#include "tables/catalog/rest_server/namespaces.h"
#include "tables/catalog/rest_server/served_lake.h"
#include "tables/catalog/rest_server/tables.h"

namespace podium::catalog {
namespace {

constexpr size_t kMostBodyBytes = 16 << 20;

/// In a URL, the levels of a namespace are joined with the unit separator.
std::string SpaceIn(std::string_view text) { return ReplaceAll(text, "\x1f", "."); }

struct Call {
  const ServedLake& lake;
  const http::Request& request;
  Document body;

  [[nodiscard]] std::string space() const { return SpaceIn(request.Parameter("namespace")); }
  [[nodiscard]] iceberg::TableName table() const {
    return {space(), std::string(request.Parameter("table"))};
  }
  [[nodiscard]] std::string Query(std::string_view name) const {
    return request.Query(name).value_or("");
  }
};

struct Endpoint {
  const char* method;
  const char* path;
  Outcome<Document> (*answer)(const Call&);
};

constexpr const char* kSpace = "namespaces/{namespace}";
constexpr const char* kTables = "namespaces/{namespace}/tables";
constexpr const char* kTable = "namespaces/{namespace}/tables/{table}";

constexpr auto kEndpoints = std::to_array<Endpoint>({
    {"GET", "namespaces",
     [](const Call& call) { return ListNamespaces(call.lake, SpaceIn(call.Query("parent"))); }},
    {"POST", "namespaces", [](const Call& call) { return CreateNamespace(call.lake, call.body); }},
    {"HEAD", kSpace, [](const Call& call) { return LoadNamespace(call.lake, call.space()); }},
    {"GET", kSpace, [](const Call& call) { return LoadNamespace(call.lake, call.space()); }},
    {"DELETE", kSpace, [](const Call& call) { return DropNamespace(call.lake, call.space()); }},
    {"POST", "namespaces/{namespace}/properties",
     [](const Call& call) { return UpdateNamespace(call.lake, call.space(), call.body); }},
    {"POST", "namespaces/{namespace}/register",
     [](const Call& call) { return RegisterTable(call.lake, call.space(), call.body); }},
    {"GET", kTables, [](const Call& call) { return ListTables(call.lake, call.space()); }},
    {"POST", kTables,
     [](const Call& call) { return CreateTable(call.lake, call.space(), call.body); }},
    {"HEAD", kTable, [](const Call& call) { return LoadTable(call.lake, call.table()); }},
    {"GET", kTable, [](const Call& call) { return LoadTable(call.lake, call.table()); }},
    {"POST", kTable,
     [](const Call& call) { return UpdateTable(call.lake, call.table(), call.body); }},
    {"DELETE", kTable,
     [](const Call& call) {
       return DropTable(call.lake, call.table(), ToLower(call.Query("purgeRequested")) == "true");
     }},
    {"POST", "namespaces/{namespace}/tables/{table}/metrics",
     [](const Call&) { return Outcome<Document>(); }},
    {"POST", "tables/rename", [](const Call& call) { return RenameTable(call.lake, call.body); }},
    {"POST", "transactions/commit",
     [](const Call& call) { return CommitTransaction(call.lake, call.body); }},
});

http::Response ResponseOf(const Refusal& refusal) {
  const Document error = {
      {"message", refusal.message}, {"type", refusal.type}, {"code", refusal.status}};
  return {.status = refusal.status, .body = TextOf({{"error", error}})};
}

http::Response Answer(const Endpoint& endpoint, const ServedLake& lake,
                      const http::Request& request) {
  Result<Outcome<Document>> answer =
      Checked("the request is malformed", [&]() -> Result<Outcome<Document>> {
        Document body;
        if (request.method == "POST") body = PODIUM_TRY(ParseDocument(request.body));
        return Result<Outcome<Document>>(std::in_place,
                                         endpoint.answer({lake, request, std::move(body)}));
      });
  if (!answer) return ResponseOf({400, "BadRequestException", answer.error().message});
  const Outcome<Document>& outcome = *answer;
  if (!outcome) return ResponseOf(outcome.error());
  if (outcome->is_null() || request.method == "HEAD") return {.status = 204};
  return {.body = TextOf(*outcome)};
}

}  // namespace

void AddRestRoutes(http::Routes& routes, ServedLake lake) {
  const auto shared = std::make_shared<const ServedLake>(std::move(lake));
  Document offered = Document::array();
  for (const Endpoint& endpoint : kEndpoints) {
    offered.push_back(Format("{} /v1/{{prefix}}/{}", endpoint.method, endpoint.path));
    routes.AddSlow({.method = endpoint.method,
                    .path = Format("/iceberg/v1/{}", endpoint.path),
                    .most_body_bytes = kMostBodyBytes},
                   [shared, &endpoint](const http::Request& request) {
                     return Answer(endpoint, *shared, request);
                   });
  }
  const std::string config = TextOf({{"defaults", Document::object()},
                                     {"overrides", Document::object()},
                                     {"endpoints", offered}});
  routes.Add(
      {.method = "GET",
       .path = "/iceberg/v1/config",
       .summary = "The Iceberg REST catalog",
       .description = "Lists the catalog's endpoints, which Iceberg's own OpenAPI describes."},
      [config](const http::Request&) { return http::Response{.body = config}; });
  for (const char* method : {"GET", "POST", "DELETE"}) {
    routes.Add({.method = method, .path = "/iceberg/v1/{rest...}"}, [](const http::Request&) {
      return ResponseOf({404, "NotFoundException",
                         "this catalog has no such endpoint; /iceberg/v1/config lists them"});
    });
  }
}

}  // namespace podium::catalog
