#include "serving/ranking/sources/candidates.h"

#include <utility>

#include "serving/ranking/sources/source_kinds.h"

namespace podium::serving {

Result<std::vector<std::shared_ptr<CandidateSource>>> MakeCandidateSources(
    const project::RankingSpec& spec, const std::shared_ptr<RankingSql>& sql, Store& store) {
  using Kind = project::CandidateSpec::Kind;
  std::vector<std::shared_ptr<CandidateSource>> sources;
  if (spec.candidates.empty() && !spec.learn) sources.push_back(MakeTopItems(spec, sql));
  bool has_tops = false;
  for (const project::CandidateSpec& each : spec.candidates) {
    switch (each.kind) {
      case Kind::kTop:
        if (!std::exchange(has_tops, true)) sources.push_back(MakeTopItems(spec, sql));
        break;
      case Kind::kFrom:
        sources.push_back(PODIUM_TRY(MakeListedItems(each, sql)));
        break;
      case Kind::kQuery:
        sources.push_back(MakeQueryItems(each, spec.name, store));
        break;
      case Kind::kNearest:
        sources.push_back(PODIUM_TRY(MakeNearestItems(spec, each, sql)));
        break;
    }
  }
  return sources;
}

std::unique_ptr<Scorer> MakeCommonFilter(const project::RankingSpec& spec, RankingSql& sql) {
  if (!spec.filter) return nullptr;
  std::unique_ptr<Scorer> filter = sql.MakeScorer(*spec.filter);
  if (!IsSameForEveryone(*filter)) return nullptr;
  return filter;
}

}  // namespace podium::serving
