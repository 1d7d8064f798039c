#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "io/sql/value_text.h"
#include "serving/api/api.h"
#include "serving/api/ids.h"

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

using simdjson::SUCCESS;
using Refusal = std::unexpected<http::Response>;
template <typename T>
using Parsed = std::expected<T, http::Response>;

Refusal Malformed(const std::string& message) {
  const Json problem =
      Json::Object({{"type", "value_error"}, {"loc", Json::Texts({"body"})}, {"msg", message}});
  return Refusal(http::Response{422, Json::Object({{"detail", Json::List({problem})}}).text()});
}

/// Feast's client raises the class that a JSON string of JSON names.
Refusal Raise(int status, const char* exception, const std::string& message) {
  const Json error =
      Json::Object({{"module", "feast.errors"}, {"class", exception}, {"message", message}});
  return Refusal(http::Response{status, Json(error.text()).text()});
}

/// A request, with its names resolved. A feature view or a feature service is a group. It refers to
/// the directory, and to `ParseBody`'s memory.
class FeastRequest {
 public:
  struct JoinKey {
    std::string_view name;
    Ids ids;
  };
  struct View {
    Group* group;
    size_t entity;
  };
  struct Feature {
    std::string name;  ///< As the answer spells it.
    size_t view;
    size_t value;
  };

  explicit FeastRequest(const Directory& directory) : directory_(directory) {}

  Parsed<void> Parse(const std::string& body) {
    const Result<simdjson::dom::object> fields = ParseBody(body);
    if (!fields) return Malformed(fields.error().message);
    uses_full_names_ =
        (*fields)["full_feature_names"].get(uses_full_names_) == SUCCESS && uses_full_names_;
    PODIUM_TRY(AddEntities((*fields)["entities"]));
    if (std::string_view name; (*fields)["feature_service"].get(name) == SUCCESS)
      return AddService(name);
    simdjson::dom::array list;
    if ((*fields)["features"].get(list) != SUCCESS || list.size() == 0) {
      return Malformed("give a list of `features`, or a group's name as `feature_service`");
    }
    for (const simdjson::dom::element reference : list) PODIUM_TRY(AddFeature(reference));
    return {};
  }

  std::vector<JoinKey> entities;  ///< All of one length.
  std::vector<View> views;
  std::vector<Feature> features;

 private:
  Parsed<void> AddEntities(simdjson::simdjson_result<simdjson::dom::element> field) {
    simdjson::dom::object lists;
    if (field.get(lists) != SUCCESS || lists.size() == 0) {
      return Malformed(R"(`entities` is required, as in {"item_id": ["a", "b"]})");
    }
    for (const auto [name, list] : lists) {
      Ids& ids = entities.emplace_back(name).ids;
      if (const Result<void> added = ids.AddAll(list, name); !added)
        return Malformed(added.error().message);
      if (ids.texts().size() != entities[0].ids.texts().size()) {
        return Malformed("the lists in `entities` must be equally long");
      }
    }
    return {};
  }

  Parsed<void> AddService(std::string_view name) {
    const size_t view = PODIUM_TRY(FindView(name, "FeatureServiceNotFoundException"));
    for (size_t value = 0; value < views[view].group->shape().values.size(); ++value) {
      PODIUM_TRY(Add(view, value));
    }
    return {};
  }

  Parsed<void> AddFeature(simdjson::dom::element reference) {
    std::string_view text;
    if (reference.get(text) != SUCCESS || !text.contains(':')) {
      return Malformed("write each of `features` as GROUP:VALUE");
    }
    const size_t view =
        PODIUM_TRY(FindView(text.substr(0, text.find(':')), "FeatureViewNotFoundException"));
    const std::string_view name = text.substr(text.find(':') + 1);
    const std::vector<sql::Column>& values = views[view].group->shape().values;
    const auto value = std::ranges::find(values, name, &sql::Column::name);
    if (value != values.end()) return Add(view, value - values.begin());
    return Raise(404, "FeastObjectNotFoundException",
                 NoSuchAmong("published feature", name, sql::NamesOf(values)));
  }

  Parsed<size_t> FindView(std::string_view name, const char* exception) {
    const auto entry = directory_.groups.find(name);
    if (entry == directory_.groups.end()) {
      return Raise(404, exception, NoSuch("feature group", name, directory_.groups));
    }
    if (!entry->second) return Refusal(Unavailable(entry->second.error()));
    Group* group = entry->second->get();
    const size_t index = std::ranges::find(views, group, &View::group) - views.begin();
    if (index == views.size()) views.push_back({group, PODIUM_TRY(FindEntity(*group))});
    return index;
  }

  /// By the entity's column, or else as `GROUP_id` or `GROUP`.
  [[nodiscard]] Parsed<size_t> FindEntity(const Group& group) const {
    const std::string& column = group.shape().entity.name;
    for (const std::string& name : {column, group.name() + "_id", group.name()}) {
      const auto found = std::ranges::find(entities, name, &JoinKey::name);
      if (found != entities.end()) return found - entities.begin();
    }
    return Malformed(Format("`entities` needs `{}` for the group `{}`", column, group.name()));
  }

  Parsed<void> Add(size_t view, size_t value) {
    const Group& group = *views[view].group;
    std::string name =
        (uses_full_names_ ? group.name() + "__" : "") + group.shape().values[value].name;
    if (std::ranges::contains(features, name, &Feature::name)) {
      return Raise(
          400, "FeatureNameCollisionError",
          Format("two features are named `{}`; set `full_feature_names`, and ask for each once",
                 name));
    }
    features.push_back({std::move(name), view, value});
    return {};
  }

  const Directory& directory_;
  bool uses_full_names_ = false;
};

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
  for (const FeastRequest::JoinKey& entity : request.entities) {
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

ResponseOrQueue GetOnlineFeatures(const Directory& directory, const http::Request& sent,
                                  Clock clock, bool may_be_slow) {
  FeastRequest request(directory);
  if (Parsed<void> parsed = request.Parse(sent.body); !parsed) return std::move(parsed).error();
  if (!may_be_slow && request.entities[0].ids.texts().size() > kMostQuickIds) return "feast";
  const Micros at = clock.Now();
  std::vector<std::vector<RowPtr>> rows;
  for (const auto& [group, entity] : request.views) {
    Result<std::vector<RowPtr>> read = group->Read(request.entities[entity].ids.texts(), at);
    if (!read) return Unavailable(read.error());
    rows.push_back(*std::move(read));
  }
  return http::Response{.body = FeastAnswer(request, rows, at)};
}

}  // namespace

void AddFeastRoute(http::Routes& routes, const Api& api) {
  AddQueuedRoute(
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
