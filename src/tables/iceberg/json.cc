#include "tables/iceberg/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace podium::iceberg {
namespace {

/// Parsing does not recurse, but everything that walks the result does.
bool NestsTooDeeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxJsonDepth; ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++i;
    if (!in_string && (c == '[' || c == '{')) ++depth;
    if (!in_string && (c == ']' || c == '}')) --depth;
  }
  return depth > kMaxJsonDepth;
}

}  // namespace

bool Json::exists() const { return value_ != nullptr && !value_->is_null(); }
bool Json::is_string() const { return exists() && value_->is_string(); }
bool Json::is_array() const { return exists() && value_->is_array(); }

Json Json::Take(std::string_view key) {
  taken_.push_back(key);
  return Peek(key);
}

Json Json::Peek(std::string_view key) const {
  if (!Expect(exists() && value_->is_object(), "an object")) return {nullptr, key, error_};
  const auto found = value_->find(key);
  return {found == value_->end() ? nullptr : &*found, key, error_};
}

std::string Json::Rest() const {
  std::string rest;
  if (!exists() || !value_->is_object()) return rest;
  for (const auto& [key, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
    if (std::ranges::contains(taken_, key)) continue;
    rest += Format("{}{}:{}", rest.empty() ? "" : ",", JsonString(key), value.dump());
  }
  return rest;
}

std::string Json::String() const {
  return Expect(is_string(), "a string") ? value_->get<std::string>() : std::string();
}

bool Json::Bool() const {
  return Expect(exists() && value_->is_boolean(), "true or false") && value_->get<bool>();
}

int Json::Int() const {
  const int64_t number = Long();
  return Expect(std::in_range<int>(number), "a 32-bit integer") ? static_cast<int>(number) : 0;
}

// Some writers print snapshot ids unsigned; those wrap, as they do in the reference reader.
int64_t Json::Long() const {
  return Expect(exists() && value_->is_number_integer(), "an integer") ? value_->get<int64_t>() : 0;
}

double Json::Double() const {
  return Expect(exists() && value_->is_number(), "a number") ? value_->get<double>() : 0;
}

std::string Json::Dump() const { return exists() ? value_->dump() : "null"; }

std::vector<Json> Json::Items() const {
  std::vector<Json> items;
  if (!exists() || !Expect(is_array(), "an array")) return items;
  items.reserve(value_->size());
  for (const nlohmann::json& item : *value_) items.emplace_back(&item, name_, error_);
  return items;
}

std::vector<std::pair<std::string, Json>> Json::Members() const {
  std::vector<std::pair<std::string, Json>> members;
  if (!exists() || !Expect(value_->is_object(), "an object")) return members;
  members.reserve(value_->size());
  for (const auto& [key, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
    members.emplace_back(key, Json(&value, key, error_));
  }
  return members;
}

void Json::Reject(Error error) const {
  if (!*error_) *error_ = std::move(error);
}

bool Json::Expect(bool matches, std::string_view what) const {
  if (!matches) {
    Reject({Code::kCorrupt, exists() ? Format("`{}` should be {}", name_, what)
                                     : Format("`{}` is missing", name_)});
  }
  return matches;
}

Result<nlohmann::json> ParseJson(std::string_view text) {
  if (NestsTooDeeply(text)) {
    return Fail(Code::kUnsupported, Format("the JSON nests more than {} deep", kMaxJsonDepth));
  }
  try {
    return nlohmann::json::parse(text.begin(), text.end());
  } catch (const nlohmann::json::parse_error& problem) {
    return Fail(Code::kCorrupt, Format("invalid JSON at byte {}", problem.byte));
  } catch (const nlohmann::json::exception&) {
    return Fail(Code::kCorrupt, "invalid JSON: a number is too large");
  }
}

Result<void> ReadJson(std::string_view text, const std::function<void(Json&)>& read) {
  const nlohmann::json document = PODIUM_TRY(ParseJson(text));
  std::optional<Error> error;
  Json root(&document, "the document", &error);
  read(root);
  if (error) return std::unexpected(*std::move(error));
  return {};
}

std::string JsonString(std::string_view text) {
  std::string quoted;
  AppendJsonString(quoted, text);
  return quoted;
}

JsonObject& JsonObject::Raw(std::string_view key, std::string_view json) {
  if (!members_.empty()) members_ += ',';
  AppendJsonString(members_, key);
  members_ += ':';
  members_ += json;
  return *this;
}

std::string JsonObject::Close(std::string_view rest) const {
  return Format("{{{}{}{}}}", members_, members_.empty() || rest.empty() ? "" : ",", rest);
}

}  // namespace podium::iceberg
