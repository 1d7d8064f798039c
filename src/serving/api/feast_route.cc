#include "base/text.h"
#include "io/sql/value_text.h"
#include "serving/api/api.h"
#include "serving/api/feast_request.h"

namespace podium::serving {
namespace {

constexpr const char* kRequestSchema =
    R"({"type": "object", "required": ["entities"], "properties": {
  "features": {"type": "array", "items": {"type": "string", "pattern": ":"}},
  "feature_service": {"type": "string"}, "full_feature_names": {"type": "boolean"},
  "entities": {"type": "object", "additionalProperties":
    {"type": "array", "maxItems": 10000, "items": {"type": ["string", "integer"]}}}}})";

constexpr const char* kResponseSchema =
    R"({"type": "object", "required": ["metadata", "results"], "properties": {
  "metadata": {"type": "object", "properties": {"feature_names": {"type": "array", "items": {"type": "string"}}}},
  "results": {"type": "array", "items": {"type": "object", "properties": {
    "values": {"type": "array"}, "statuses": {"type": "array", "items": {"enum": ["PRESENT", "NOT_FOUND"]}},
    "event_timestamps": {"type": "array", "items": {"type": "string", "format": "date-time"}}}}}}})";

constexpr std::string_view kNoTime = R"("1970-01-01T00:00:00Z")";

template <typename AppendItem>
void AppendList(std::string& out, size_t count, AppendItem append) {
  out += '[';
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) out += ',';
    append(i);
  }
  out += ']';
}

/// Feast holds a timestamp or a date as whole seconds since 1970, and its client parses no other
/// form.
void AppendValue(std::string& out, const sql::Value& value, const sql::Type& type) {
  if (value.is_null) {
    out += "null";
  } else if (type.IsTime()) {
    const auto stored = static_cast<int64_t>(value.integer);
    out += std::to_string(type.kind == sql::Kind::kDate ? stored * (kDay / kSecond)
                                                        : FloorDiv(stored, kSecond));
  } else if (type.kind == sql::Kind::kList) {
    AppendList(out, value.parts.size(),
               [&](size_t i) { AppendValue(out, value.parts[i], type.children[0].type); });
  } else {
    sql::AppendJson(out, value, type);
  }
}

/// What follows a column's values. It is the same for all features of a view.
template <typename IsFound>
std::string ColumnEnd(size_t count, std::string_view time, IsFound is_found) {
  std::string end = R"(,"statuses":)";
  AppendList(end, count, [&](size_t i) { end += is_found(i) ? R"("PRESENT")" : R"("NOT_FOUND")"; });
  end += R"(,"event_timestamps":)";
  AppendList(end, count, [&](size_t i) { end += is_found(i) ? time : kNoTime; });
  end += "},";
  return end;
}

std::string FeastAnswer(const FeastRequest& request, const std::vector<std::vector<RowPtr>>& rows,
                        Micros at) {
  const size_t count = request.entities[0].ids.texts().size();
  const size_t keys = request.entities.size();
  std::string out = R"({"metadata":{"feature_names":)";
  AppendList(out, keys + request.features.size(), [&](size_t i) {
    AppendJsonString(out, i < keys ? request.entities[i].name : request.features[i - keys].name);
  });
  out += R"(},"results":[)";
  for (const FeastRequest::Entity& entity : request.entities) {
    AppendList(out += R"({"values":)", count, [&](size_t i) { entity.ids.AppendJson(out, i); });
    out += ColumnEnd(count, kNoTime, [](size_t) { return true; });
  }
  const std::string time = Format(R"("{}")", FormatInstant(at));
  std::vector<std::string> ends;
  ends.reserve(rows.size());
  for (const std::vector<RowPtr>& view : rows) {
    ends.push_back(ColumnEnd(count, time, [&](size_t i) { return view[i]->is_found; }));
  }
  const sql::Value null;
  for (const auto& [name, view, value] : request.features) {
    const sql::Type& type = request.views[view].group->shape().values[value].type;
    AppendList(out += R"({"values":)", count, [&](size_t i) {
      AppendValue(out, rows[view][i]->is_found ? rows[view][i]->values[value] : null, type);
    });
    out += ends[view];
  }
  out.back() = ']';
  out += '}';
  return out;
}

Triage GetOnlineFeatures(const Api& api, const http::Request& sent, bool may_be_slow) {
  const std::shared_ptr<const Directory> directory = api.directory();
  if (directory == nullptr) return NotWarm();
  const auto request = FeastRequest::Parse(sent.body, *directory);
  if (!request) return request.error();
  if (!may_be_slow && request->entities[0].ids.texts().size() > kMostQuickIds) return "feast";
  const Micros at = api.clock();
  std::vector<std::vector<RowPtr>> rows;
  for (const auto& [group, entity] : request->views) {
    Result<std::vector<RowPtr>> read = group->Read(request->entities[entity].ids.texts(), at);
    if (!read) return Unavailable(read.error());
    rows.push_back(*std::move(read));
  }
  return http::Response{.body = FeastAnswer(*request, rows, at)};
}

}  // namespace

void AddFeastRoute(http::Routes& routes, const Api& api) {
  AddTriaged(
      routes, api,
      {.method = "POST",
       .path = "/get-online-features",
       .summary = "Many entities' features, as Feast's feature server gives them",
       .description =
           "A feature is GROUP:VALUE. `results` has one entry for each column, entities first.",
       .request_schema = kRequestSchema,
       .response_schema = kResponseSchema},
      GetOnlineFeatures);
}

}  // namespace podium::serving
