#include "serving/api/rank_query.h"

#include <algorithm>

#include "base/text.h"
#include "serving/api/api.h"

namespace podium::serving {
namespace {

constexpr size_t kMostLoggedContextBytes = 8 << 10;

Result<std::string> ContextText(simdjson::dom::element value) {
  if (!value.is_object()) {
    return Fail(Code::kUsage, R"(`context` must be an object, such as {"page": "cart"})");
  }
  std::string text = simdjson::minify(value);
  if (text.size() <= kMostContextBytes) return text;
  return Fail(Code::kUsage, Format("`context` has more than {} KiB; send only what ranking needs",
                                   kMostContextBytes >> 10));
}

}  // namespace

Result<RankQuery> RankQuery::Parse(const std::string& body, const JoinedNames& joined) {
  RankQuery query;
  if (body.empty()) return query;
  for (const auto [name, value] : PODIUM_TRY(ParseBody(body))) {
    if (!value.is_null()) PODIUM_TRY(query.Read(name, value, joined));
  }
  return query;
}

Result<void> RankQuery::Read(std::string_view name, simdjson::dom::element value,
                             const JoinedNames& joined) {
  if (name == "user_id") {
    visitor.user_id = PODIUM_TRY(ReadId(name, value));
  } else if (name == "anonymous_id") {
    visitor.anonymous_id = PODIUM_TRY(ReadId(name, value));
  } else if (name == "items") {
    return items.emplace().AddAll(value, name);
  } else if (name == "seed") {
    seed_ = {};
    return value.is_array() ? seed_.AddAll(value, name) : seed_.Add(value, name);
  } else if (name == "exclude") {
    exclude_ = {};
    return exclude_.AddAll(value, name);
  } else if (name == "context") {
    context_ = PODIUM_TRY(ContextText(value));
    context_fields_ = value;
  } else if (name == "k") {
    if (value.get(k) != simdjson::SUCCESS)
      return Fail(Code::kUsage, "`k` must be a whole number, 0 or more");
  } else if (name == "explain") {
    if (value.get(explains) != simdjson::SUCCESS)
      return Fail(Code::kUsage, "`explain` must be true or false");
  } else if (!joined || std::ranges::contains(*joined, name)) {
    joined_ids_.emplace_back(name, PODIUM_TRY(ReadId(name, value)));
  } else {
    // A misspelt `user_id` would otherwise pass for a cold start.
    std::vector<std::string> known = {"user_id", "anonymous_id", "items",   "k",
                                      "explain", "seed",         "exclude", "context"};
    known.insert(known.end(), joined->begin(), joined->end());
    return Fail(Code::kUsage, NoSuchAmong("field", name, known));
  }
  return {};
}

Result<std::string_view> RankQuery::ReadId(std::string_view name, simdjson::dom::element value) {
  PODIUM_TRY(single_ids_.Add(value, name));
  return single_ids_.texts().back();
}

std::string RankQuery::LoggedContext() const {
  if (context_.size() <= kMostLoggedContextBytes) return context_;
  std::vector<std::string> fields;
  for (const auto [name, value] : simdjson::dom::object(context_fields_)) {
    std::string& field = fields.emplace_back();
    AppendJsonString(field, name);
    (field += ':') += simdjson::minify(value);
  }
  std::ranges::stable_sort(fields, {}, &std::string::size);
  std::string kept = "{";
  for (const std::string& field : fields) {
    if (kept.size() + field.size() + 2 > kMostLoggedContextBytes) break;
    (kept += kept.size() > 1 ? "," : "") += field;
  }
  return kept + '}';
}

Result<RankRequest> RankQuery::RequestTo(const Ranker& ranker) const {
  RankRequest request{.visitor = visitor, .seed = seed_.texts(), .exclude = exclude_.texts()};
  request.k = k;
  if (items) request.items = items->texts();
  for (const project::JoinedGroup& group : ranker.spec().with) {
    std::optional<std::string_view>& id = request.visitor.with.emplace_back();
    for (const auto& [name, given] : joined_ids_) {
      if (name == group.name) id = given;
    }
  }
  if (!context_.empty())
    request.visitor.context = PODIUM_TRY(ranker.inputs().ParseContext(context_));
  return request;
}

}  // namespace podium::serving
