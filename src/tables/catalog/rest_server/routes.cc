#include <array>

#include "base/text.h"
#include "tables/catalog/rest_server/calls.h"

namespace podium::catalog {
namespace {

constexpr size_t kMaxBodyBytes = 16 << 20;

struct Endpoint {
  const char* method;
  const char* path;
  Outcome<Document> (*answer)(const Call&);
};

constexpr const char* kSpace = "namespaces/{namespace}";
constexpr const char* kTables = "namespaces/{namespace}/tables";
constexpr const char* kTable = "namespaces/{namespace}/tables/{table}";

constexpr auto kEndpoints = std::to_array<Endpoint>({
    {"GET", "namespaces", ListNamespaces},
    {"POST", "namespaces", CreateNamespace},
    {"HEAD", kSpace, LoadNamespace},
    {"GET", kSpace, LoadNamespace},
    {"DELETE", kSpace, DropNamespace},
    {"POST", "namespaces/{namespace}/properties", UpdateNamespace},
    {"POST", "namespaces/{namespace}/register", RegisterTable},
    {"GET", kTables, ListTables},
    {"POST", kTables, CreateTable},
    {"HEAD", kTable, LoadTable},
    {"GET", kTable, LoadTable},
    {"POST", kTable, UpdateTable},
    {"DELETE", kTable, DropTable},
    {"POST", "namespaces/{namespace}/tables/{table}/metrics",
     [](const Call&) { return Outcome<Document>(); }},
    {"POST", "tables/rename", RenameTable},
    {"POST", "transactions/commit", CommitTransaction},
});

http::Response ResponseOf(const Refusal& refusal) {
  const Document error = {
      {"message", refusal.message}, {"type", refusal.type}, {"code", refusal.status}};
  return {.status = refusal.status, .body = TextOf({{"error", error}})};
}

http::Response Answer(const Endpoint& endpoint, const ServedLake& lake,
                      const http::Request& request) {
  Call call{lake,
            request,
            {SpaceInUrl(request.Parameter("namespace")), std::string(request.Parameter("table"))}};
  Outcome<Document> outcome;
  const Result<void> is_well_formed = Checked("the request is malformed", [&]() -> Result<void> {
    if (request.method == "POST") call.body = PODIUM_TRY(ParseJson(request.body));
    outcome = endpoint.answer(call);
    return {};
  });
  if (!is_well_formed) outcome = BadRequest(is_well_formed.error().message);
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
                    .most_body_bytes = kMaxBodyBytes},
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
