#include "serving/api/feast_request.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "serving/api/api.h"

namespace podium::serving {
namespace {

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

class Resolver {
 public:
  Resolver(const Directory& directory, bool uses_full_names)
      : directory_(directory), uses_full_names_(uses_full_names) {}

  Parsed<void> AddEntities(simdjson::simdjson_result<simdjson::dom::element> entities) {
    simdjson::dom::object lists;
    if (entities.get(lists) != SUCCESS || lists.size() == 0) {
      return Malformed(R"(`entities` is required, as in {"item_id": ["a", "b"]})");
    }
    for (const auto [name, list] : lists) {
      Ids& ids = request_.entities.emplace_back(name).ids;
      if (const Result<void> added = ids.AddAll(list, name); !added)
        return Malformed(added.error().message);
      if (ids.texts().size() != request_.entities[0].ids.texts().size()) {
        return Malformed("the lists in `entities` must be equally long");
      }
    }
    return {};
  }

  Parsed<void> AddService(std::string_view name) {
    const size_t view = PODIUM_TRY(FindView(name, "FeatureServiceNotFoundException"));
    for (size_t value = 0; value < request_.views[view].group->shape().values.size(); ++value) {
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
    const std::vector<sql::Column>& values = request_.views[view].group->shape().values;
    const auto value = std::ranges::find(values, name, &sql::Column::name);
    if (value != values.end()) return Add(view, value - values.begin());
    return Raise(404, "FeastObjectNotFoundException",
                 NoSuchAmong("published feature", name, sql::NamesOf(values)));
  }

  FeastRequest Finish() { return std::move(request_); }

 private:
  Parsed<size_t> FindView(std::string_view name, const char* exception) {
    const auto entry = directory_.groups.find(name);
    if (entry == directory_.groups.end()) {
      return Raise(404, exception, NoSuch("feature group", name, directory_.groups));
    }
    if (!entry->second) return Refusal(Unavailable(entry->second.error()));
    Group* group = entry->second->get();
    std::vector<FeastRequest::View>& views = request_.views;
    const size_t index =
        std::ranges::find(views, group, &FeastRequest::View::group) - views.begin();
    if (index == views.size()) views.push_back({group, PODIUM_TRY(FindEntity(*group))});
    return index;
  }

  /// By the entity's column, or else as `GROUP_id` or `GROUP`.
  [[nodiscard]] Parsed<size_t> FindEntity(const Group& group) const {
    const std::vector<FeastRequest::Entity>& entities = request_.entities;
    const std::string& column = group.shape().entity.name;
    for (const std::string& name : {column, group.name() + "_id", group.name()}) {
      const auto found = std::ranges::find(entities, name, &FeastRequest::Entity::name);
      if (found != entities.end()) return found - entities.begin();
    }
    return Malformed(Format("`entities` needs `{}` for the group `{}`", column, group.name()));
  }

  Parsed<void> Add(size_t view, size_t value) {
    const Group& group = *request_.views[view].group;
    std::string name =
        (uses_full_names_ ? group.name() + "__" : "") + group.shape().values[value].name;
    if (std::ranges::contains(request_.features, name, &FeastRequest::Feature::name)) {
      return Raise(
          400, "FeatureNameCollisionError",
          Format("two features are named `{}`; set `full_feature_names`, and ask for each once",
                 name));
    }
    request_.features.push_back({std::move(name), view, value});
    return {};
  }

  const Directory& directory_;
  bool uses_full_names_;
  FeastRequest request_;
};

}  // namespace

Parsed<FeastRequest> FeastRequest::Parse(const std::string& body, const Directory& directory) {
  const Result<simdjson::dom::object> fields = ParseBody(body);
  if (!fields) return Malformed(fields.error().message);
  bool uses_full_names = false;
  Resolver resolver(directory, (*fields)["full_feature_names"].get(uses_full_names) == SUCCESS &&
                                   uses_full_names);
  PODIUM_TRY(resolver.AddEntities((*fields)["entities"]));
  if (std::string_view service; (*fields)["feature_service"].get(service) == SUCCESS) {
    PODIUM_TRY(resolver.AddService(service));
  } else if (simdjson::dom::array list;
             (*fields)["features"].get(list) == SUCCESS && list.size() > 0) {
    for (const simdjson::dom::element reference : list) PODIUM_TRY(resolver.AddFeature(reference));
  } else {
    return Malformed("give a list of `features`, or a group's name as `feature_service`");
  }
  return resolver.Finish();
}

}  // namespace podium::serving
