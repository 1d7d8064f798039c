#include <map>

#include "base/json.h"
#include "base/text.h"
#include "io/http/routes.h"

namespace podium::http {
namespace {

constexpr const char* kComponents =
    R"({"securitySchemes":{)"
    R"("token":{"type":"http","scheme":"bearer",)"
    R"("description":"What `podium token` prints."},)"
    R"("writeKey":{"type":"http","scheme":"basic",)"
    R"("description":"A write key as the user name, or else `writeKey` in the body."}},)"
    R"("schemas":{"Error":{"type":"object","properties":{"success":{"const":false},)"
    R"("code":{"type":"string"},"message":{"type":"string"}}}}})";

Json Content(const std::string& schema) {
  return Json::Object({{"application/json", Json::Object({{"schema", Json::Raw(schema)}})}});
}

Json Security(Access access) {
  if (access == Access::kProbe) return Json::Raw("[]");
  return Json::Raw(access == Access::kToken ? R"([{"token":[]}])" : R"([{"writeKey":[]}])");
}

Json Parameters(const Routes::Entry& entry) {
  std::vector<Json> parameters;
  for (const std::string& segment : entry.segments) {
    if (!segment.starts_with('{')) continue;
    parameters.push_back(Json::Object({{"name", segment.substr(1, segment.find_first_of(".}") - 1)},
                                       {"in", "path"},
                                       {"required", true},
                                       {"schema", Json::Object({{"type", "string"}})}}));
  }
  return Json::List(parameters);
}

Json Operation(const Routes::Entry& entry) {
  const Route& route = entry.route;
  std::vector<Json::Member> success = {{"description", "Success"}};
  if (!route.response_schema.empty())
    success.emplace_back("content", Content(route.response_schema));
  const Json failure =
      Json::Object({{"description", "Failure. After a 429 or 503, wait as Retry-After says."},
                    {"content", Content(R"({"$ref":"#/components/schemas/Error"})")}});
  std::vector<Json::Member> members = {
      {"summary", route.summary},
      {"parameters", Parameters(entry)},
      {"security", Security(route.access)},
      {"responses", Json::Object({{"200", Json::Object(success)}, {"default", failure}})}};
  if (!route.description.empty()) members.emplace_back("description", route.description);
  if (!route.request_schema.empty()) {
    members.emplace_back("requestBody", Json::Object({{"required", true},
                                                      {"content", Content(route.request_schema)}}));
  }
  return Json::Object(members);
}

Json ObjectOf(const std::map<std::string, Json>& members) {
  return Json::Object(std::vector<Json::Member>(members.begin(), members.end()));
}

}  // namespace

std::string Routes::OpenApi(std::string_view title, std::string_view version) const {
  std::map<std::string, std::map<std::string, Json>> operations;
  for (const Entry& entry : entries_) {
    if (entry.route.summary.empty()) continue;
    operations[ReplaceAll(entry.route.path, "...}", "}")].emplace(ToLower(entry.route.method),
                                                                  Operation(entry));
  }
  std::map<std::string, Json> paths;
  for (const auto& [path, by_method] : operations) paths[path] = ObjectOf(by_method);
  return Json::Object({{"openapi", "3.1.0"},
                       {"info", Json::Object({{"title", title}, {"version", version}})},
                       {"paths", ObjectOf(paths)},
                       {"components", Json::Raw(kComponents)}})
      .text();
}

}  // namespace podium::http
