#include "base/json.h"
#include "base/text.h"
#include "io/sql/value_text.h"
#include "serving/api/api.h"
#include "serving/api/ids.h"

namespace podium::serving {
namespace {

using http::Response;

constexpr const char* kRankRequestSchema =
    R"({"type": "object", "additionalProperties": false, "properties": {
  "user_id": {"type": ["string", "integer", "null"]},
  "anonymous_id": {"type": ["string", "integer", "null"]},
  "items": {"type": ["array", "null"], "maxItems": 10000, "items": {"type": ["string", "integer"]}},
  "k": {"type": ["integer", "null"], "minimum": 0}, "explain": {"type": ["boolean", "null"]}}})";

constexpr const char* kRankResponseSchema =
    R"({"type": "object", "required": ["items", "cold_start"], "properties": {
  "items": {"type": "array", "items": {"type": "object", "required": ["id", "score"], "properties": {
    "id": {"type": ["string", "integer"]}, "score": {"type": ["number", "null"]}, "inputs": {"type": "object"}}}},
  "cold_start": {"type": "boolean"}, "degraded": {"type": "boolean"}, "reason": {"type": "string"}}})";

/// Explaining repeats the user's values for each item.
constexpr size_t kMostExplainedBytes = 32 << 20;

/// How long a request waits for a ranking's first candidates.
constexpr std::chrono::seconds kPatience(30);

struct Query {
  Ids people;  ///< Holds the text of the visitor's ids.
  std::optional<Ids> items;
  RankRequest request;
  bool explains = false;
};

Result<Query> ParseQuery(const std::string& body) {
  Query query;
  for (const auto [name, value] : PODIUM_TRY(ParseBody(body.empty() ? "{}" : body))) {
    if (value.is_null()) continue;
    if (name == "user_id" || name == "anonymous_id") {
      PODIUM_TRY(query.people.Add(value, name));
      Visitor& visitor = query.request.visitor;
      (name == "user_id" ? visitor.user_id : visitor.anonymous_id) = query.people.texts().back();
    } else if (name == "items") {
      PODIUM_TRY(query.items.emplace().AddAll(value, name));
    } else if (name == "k") {
      if (value.get(query.request.k) != simdjson::SUCCESS)
        return Fail(Code::kUsage, "`k` must be a whole number, 0 or more");
    } else if (name == "explain") {
      if (value.get(query.explains) != simdjson::SUCCESS)
        return Fail(Code::kUsage, "`explain` must be true or false");
    } else {
      // A misspelt `user_id` would otherwise pass for a cold start.
      return Fail(Code::kUsage,
                  NoSuchAmong("field", name, {"user_id", "anonymous_id", "items", "k", "explain"}));
    }
  }
  return query;
}

void AppendInputs(std::string& out, const Inputs& inputs, const Entity& user, const Entity& item) {
  AppendValues(out += R"(,"inputs":{"item":)", *item.row, inputs.items->shape());
  if (inputs.users) AppendValues(out += R"(,"user":)", *user.row, inputs.users->shape());
  out += '}';
}

/// What a caller should know of an answer that is degraded or empty; otherwise nothing.
std::string ReasonFor(const Query& query, const Directory::RankingEntry& entry,
                      const Ranking& ranking) {
  if (ranking.outage) return ranking.outage->message;
  if (entry.outdated) {
    return "the ranking is as it was before its last edit, which does not fit the published "
           "features: " +
           entry.outdated->message;
  }
  if (!ranking.entries.empty() || query.request.k == 0) return "";
  if (ranking.filtered_out > 0) return "`filter` dropped every candidate";
  if (query.items) return "";
  const Ranker& ranker = **entry.ranker;
  return Format("the feature group `{}` has no items{}", ranker.inputs().items->name(),
                ranker.filter() != nullptr ? " that pass `filter`" : "");
}

Response Answer(const Query& query, const Directory::RankingEntry& entry, const Ranking& ranking) {
  const Inputs& inputs = (*entry.ranker)->inputs();
  const sql::Type score_type{sql::Kind::kDouble};
  std::string out = R"({"items":[)";
  for (const auto& [item, score] : ranking.entries) {
    out += out.back() == '[' ? R"({"id":)" : R"(,{"id":)";
    if (query.items) {
      query.items->AppendJson(out, item);
    } else if (const sql::Value& id = ranking.items[item].id; id.text.empty()) {
      sql::AppendJson(out, id, inputs.items->shape().entity.type);
    } else {
      AppendJsonString(out, id.text);
    }
    sql::AppendJson(out += R"(,"score":)", score ? sql::Value::OfReal(*score) : sql::Value(),
                    score_type);
    if (query.explains) AppendInputs(out, inputs, ranking.user, ranking.items[item]);
    out += '}';
    if (out.size() > kMostExplainedBytes) {
      return Response::Error(400, "bad_request",
                             "the answer would pass 32 MiB; explain fewer items with `k`");
    }
  }
  out += ranking.is_cold_start ? R"(],"cold_start":true)" : R"(],"cold_start":false)";
  if (ranking.outage || entry.outdated) out += R"(,"degraded":true)";
  if (const std::string reason = ReasonFor(query, entry, ranking); !reason.empty())
    out += R"(,"reason":)" + Json(reason).text();
  out += '}';
  return {.body = std::move(out)};
}

Response ErrorResponse(const Error& error) {
  if (error.code == Code::kUsage) return Response::Error(400, "needs_items", Describe(error));
  if (error.code == Code::kSql || error.code == Code::kOutOfMemory) {
    return Response::Error(500, "score_failed", error.message);
  }
  return Unavailable(error);
}

ResponseOrQueue Rank(const Directory& directory, const http::Request& request, Clock clock,
                     bool may_be_slow) {
  const auto entry = directory.rankings.find(request.Parameter("name"));
  if (entry == directory.rankings.end()) {
    return Response::Error(404, "not_found",
                           NoSuch("ranking", request.Parameter("name"), directory.rankings));
  }
  Result<Query> query = ParseQuery(request.body);
  if (!query) return Response::Error(400, "bad_request", query.error().message);
  if (!entry->second.ranker) return Unavailable(entry->second.ranker.error());

  Ranker& ranker = **entry->second.ranker;
  RankRequest& wanted = query->request;
  CandidateSource::Proposal proposed;
  if (query->items) {
    if (!may_be_slow && !ranker.IsQuick(query->items->texts().size()))
      return "rank items " + ranker.name();
    wanted.items = query->items->texts();
  } else {
    proposed = entry->second.candidates->Propose(wanted.visitor,
                                                 may_be_slow ? kPatience : std::chrono::seconds());
    if (!may_be_slow && (!proposed || !ranker.IsQuick((*proposed)->ids.size())))
      return "rank all " + ranker.name();
    if (!proposed) return ErrorResponse(proposed.error());
    wanted.items.assign((*proposed)->ids.begin(), (*proposed)->ids.end());
    wanted.skips_unknown_items = true;
  }
  const Result<Ranking> ranking = ranker.Rank(wanted, clock.Now());
  if (!ranking) return ErrorResponse(ranking.error());
  const size_t least = wanted.k == SIZE_MAX ? 1 : wanted.k;
  if (!query->items && (*proposed)->may_run_short && ranking->entries.size() < least) {
    return ErrorResponse(NeedsCandidates(ranker, "`filter` leaves too few of the best").error());
  }
  return Answer(*query, entry->second, *ranking);
}

}  // namespace

void AddRankRoute(http::Routes& routes, const Api& api) {
  AddQueuedRoute(
      routes, api,
      {.method = "POST",
       .path = "/v1/rank/{name}",
       .summary = "Rank items for a user",
       .description =
           "Highest score first, ties in the order sent, null last. Without `items`, "
           "every item is ranked, or the ranking's `candidates`. If the online store is "
           "out of reach, the answer is a cold start, and `degraded`; with a `filter` it is a 503.",
       .request_schema = kRankRequestSchema,
       .response_schema = kRankResponseSchema},
      Rank);
}

}  // namespace podium::serving
