#include "base/text.h"
#include "serving/api/api.h"

namespace podium::serving {
namespace {

using http::Response;

Response GetFeatures(const Api& api, const http::Request& request) {
  const std::shared_ptr<const Directory> directory = api.directory();
  if (directory == nullptr) return NotWarm();
  const auto entry = directory->groups.find(request.Parameter("group"));
  if (entry == directory->groups.end()) {
    return Response::Error(404, "not_found",
                           NoSuch("feature group", request.Parameter("group"), directory->groups));
  }
  if (!entry->second) return Unavailable(entry->second.error());
  const std::string_view id = request.Parameter("id");
  if (!IsUtf8(id)) return Response::Error(400, "bad_request", "the id is not UTF-8");

  Group& group = **entry->second;
  const Result<std::vector<RowPtr>> rows = group.Read({&id, 1}, api.clock.Now());
  if (!rows) return Unavailable(rows.error());
  Response response{.body = R"({"id":)"};
  AppendJsonString(response.body, id);
  response.body +=
      rows->front()->is_found ? R"(,"found":true,"features":)" : R"(,"found":false,"features":)";
  AppendValues(response.body, *rows->front(), group.shape());
  response.body += '}';
  return response;
}

}  // namespace

void AddFeatureRoute(http::Routes& routes, const Api& api) {
  routes.Add({.method = "GET",
              .path = "/v1/features/{group}/{id}",
              .summary = "One entity's features",
              .description = "An entity that is not found has the empty values.",
              .response_schema = R"({"type": "object", "required": ["id", "found", "features"],
                "properties": {"id": {"type": "string"}, "found": {"type": "boolean"},
                               "features": {"type": "object"}}})"},
             [api](const http::Request& request) { return GetFeatures(api, request); });
}

}  // namespace podium::serving
