#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/analysis/sql_tokens.h"
#include "project/ranking_sql.h"
#include "project/rankings/rankings.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

constexpr int64_t kDefaultNeighbours = 100;

Result<void> ReadFrom(const Yaml& value, CandidateSpec& spec, sql::Engine& engine) {
  spec.sql = PODIUM_TRY(SqlOf(value));
  const auto query = sql::AnalyzeQuery(engine, spec.sql.text);
  const std::vector<sql::Token> tokens = sql::Tokenize(spec.sql.text);
  if (!query && !tokens.empty() && (tokens[0].Is("select") || tokens[0].Is("with"))) {
    return Invalid(PlaceIn(spec.sql, query.error().offset), query.error().message,
                   query.error().hint);
  }
  spec.kind = query ? CandidateSpec::Kind::kQuery : CandidateSpec::Kind::kFrom;
  return query ? Result<void>() : CheckRankingExpression(spec.sql, "from", engine);
}

Result<ColumnRef> VectorOf(const Yaml& value) {
  const std::string text = PODIUM_TRY(TextOf(value));
  const std::vector<Reference> references = ReferencesIn(text);
  if (sql::Tokenize(text).size() == 3 && references.size() == 1 && references[0].side == "item" &&
      !references[0].member.empty()) {
    return ColumnRef{references[0].member, value.place()};
  }
  return WrongShape(value, "a value of the item", "write it like `nearest: item.embedding`");
}

}  // namespace

Result<CandidateSpec> ParseCandidates(const Yaml& entry, sql::Engine& engine) {
  constexpr std::string_view kOwner = "an entry of `candidates`";
  PODIUM_TRY(CheckKeys(entry, kOwner, {"top", "from", "nearest", "to", "metric", "n"}));
  const auto has = [&](const char* key) { return entry.Find(key) != nullptr ? 1 : 0; };
  if (has("top") + has("from") + has("nearest") != 1) {
    return Invalid(entry.place(), Format("{} takes one of `top`, `from` and `nearest`", kOwner),
                   "write a list, as in `[{top: item.views_7d, n: 1000}, {from: user.saved}]`");
  }
  const auto expression = std::bind_back(RankingExpressionOf, std::ref(engine));
  CandidateSpec spec;
  if (has("top") != 0) {
    PODIUM_TRY(ReadKeys(entry, "a `top` entry of `candidates`",
                        {{"top", expression, spec.sql}, {"n", ItemCountOf, spec.n, "1000"}}));
  } else if (has("from") != 0) {
    spec.n = kMostCandidates;
    PODIUM_TRY(ReadKeys(
        entry, "a `from` entry of `candidates`",
        {{"from", std::bind_back(ReadFrom, std::ref(engine)), spec}, {"n", ItemCountOf, spec.n}}));
  } else {
    spec = {.n = kDefaultNeighbours, .kind = CandidateSpec::Kind::kNearest, .metric = "cosine"};
    PODIUM_TRY(ReadKeys(entry, "a `nearest` entry of `candidates`",
                        {{"nearest", VectorOf, spec.vector},
                         {"to", expression, spec.sql, "user.embedding"},
                         {"metric", OneOf({"cosine", "dot", "l2"}), spec.metric},
                         {"n", ItemCountOf, spec.n}}));
  }
  return spec;
}

}  // namespace podium::project
