#include "serving/api/rank_answer.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/json.h"
#include "base/text.h"
#include "io/sql/value_text.h"
#include "project/ranking_sql.h"
#include "serving/impressions/impression.h"

namespace podium::serving {
namespace {

/// Explaining repeats the user's values for each item.
constexpr size_t kMostAnswerBytes = 32 << 20;

void AppendItemId(std::string& out, std::string_view id, const Inputs& inputs) {
  int64_t number = 0;
  const bool is_number = sql::IsIntOrLong(inputs.ItemIdType().kind) &&
                         std::from_chars(id.begin(), id.end(), number).ec == std::errc() &&
                         std::to_string(number) == id;
  if (!is_number) return AppendJsonString(out, id);
  out += id;
}

/// Starts a member of the object that `out` ends in.
std::string& AppendKey(std::string& out, std::string_view name) {
  if (out.back() != '{') out += ',';
  AppendJsonString(out, name);
  return out += ':';
}

void AppendInputs(std::string& out, const Ranker& ranker, const Scope& scope,
                  const Ranking::Entry& entry) {
  const auto append_group = [&](std::string_view name, const auto& group, const Entity& entity) {
    if (group && entity.row) AppendValues(AppendKey(out, name), *entity.row, group->shape());
  };
  const Inputs& inputs = ranker.inputs();
  out += R"(,"inputs":{)";
  append_group("item", inputs.items, entry.item);
  append_group("user", inputs.users, scope.user);
  for (const auto& [joined, entity] : std::views::zip(inputs.with, scope.with)) {
    append_group(joined.name, joined.group, entity);
  }
  if (ranker.spec().HasModel() || !std::ranges::all_of(ranker.spec().inputs, project::IsCross)) {
    AppendKey(out, "model") += '{';
    for (const auto& [input, value] : std::views::zip(ranker.tree_inputs(), entry.inputs)) {
      AppendJsonNumber(AppendKey(out, input.name), value);
    }
    out += '}';
  }
  out += '}';
}

void AppendEntry(std::string& out, const RankAnswer& answer, const Ranking::Entry& entry) {
  const Ranker& ranker = **answer.entry.ranker;
  out += R"({"id":)";
  if (answer.query.items) {
    answer.query.items->AppendJson(out, entry.place);
  } else {
    AppendItemId(out, entry.id, ranker.inputs());
  }
  sql::AppendJson(out += R"(,"score":)",
                  entry.score ? sql::Value::OfReal(*entry.score) : sql::Value(),
                  {sql::Kind::kDouble});
  AppendJsonString(out += R"(,"reason":)", entry.reason);
  if (!entry.because.empty()) AppendItemId(out += R"(,"because":)", entry.because, ranker.inputs());
  for (const auto& [column, value] : std::views::zip(ranker.returned(), entry.returned)) {
    sql::AppendJson(AppendKey(out, column.name), value, column.type);
  }
  if (answer.query.explains) AppendInputs(out, ranker, answer.ranking.scope, entry);
  out += '}';
}

std::string WhyEmpty(const RankAnswer& answer) {
  const Ranker& ranker = **answer.entry.ranker;
  const project::RankingSpec& spec = ranker.spec();
  if (answer.ranking.filtered_out > 0) return "`filter` dropped every candidate";
  if (answer.query.items) return "";
  const bool is_whole_group = !spec.learn && !answer.query.leaves_items_out() &&
                              std::ranges::all_of(spec.candidates, [](const auto& source) {
                                return source.kind == project::CandidateSpec::Kind::kTop;
                              });
  if (!is_whole_group) return "no candidate is left for this request";
  return Format("the feature group `{}` has no items{}", spec.item,
                spec.filter ? " that pass `filter`" : "");
}

/// What a caller should know of an answer that is degraded, empty or not personal; otherwise
/// nothing.
std::string ReasonFor(const RankAnswer& answer) {
  if (answer.ranking.outage) return answer.ranking.outage->message;
  if (answer.entry.outdated) {
    return "the ranking is as it was before its last edit, which does not fit the published "
           "features: " +
           answer.entry.outdated->message;
  }
  std::string reason = answer.ranking.entries.empty() && answer.query.k > 0 ? WhyEmpty(answer) : "";
  const learning::ModelPtr& model = (*answer.entry.ranker)->learned();
  if (model == nullptr || model->why_popular.empty()) return reason;
  return Format("{}{}popularity is served: {}", reason, reason.empty() ? "" : "; ",
                model->why_popular);
}

}  // namespace

Result<std::string> RankAnswer::ToJson() const {
  const Ranker& ranker = **entry.ranker;
  std::string out = R"({"items":[)";
  for (const Ranking::Entry& item : ranking.entries) {
    if (out.back() != '[') out += ',';
    AppendEntry(out, *this, item);
    if (out.size() <= kMostAnswerBytes) continue;
    return Fail(Code::kUsage, Format("the answer would pass 32 MiB; {} fewer items with `k`",
                                     query.explains ? "explain" : "ask for"));
  }
  out += ranking.is_cold_start ? R"(],"cold_start":true)" : R"(],"cold_start":false)";
  if (ranking.outage || entry.outdated) out += R"(,"degraded":true)";
  if (const std::string reason = ReasonFor(*this); !reason.empty())
    out += R"(,"reason":)" + Json(reason).text();
  AppendJsonString(out += R"(,"request_id":)", request_id);
  AppendJsonTextOrNull(out += R"(,"variant":)",
                       is_variant ? ranker.spec().name : std::string_view());
  AppendJsonTextOrNull(out += R"(,"model_version":)", ranker.model_version());
  out += '}';
  return out;
}

}  // namespace podium::serving
