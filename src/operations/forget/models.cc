#include "operations/forget/models.h"

#include "operations/forget/forget.h"
#include "operations/upkeep/revision.h"
#include "stages/bronze/erased/forgotten.h"
#include "stages/learning/table/schedule.h"

namespace podium::operations {
namespace {

Result<void> PublishInterim(const step::Context& context, const project::RankingSpec& spec,
                            const InterimFitter& fit) {
  const learning::Basis basis = PODIUM_TRY(learning::CurrentBasis(context, spec));
  learning::Model model = PODIUM_TRY(fit(context, spec));
  PODIUM_TRY(learning::PublishModel(context.lake, learning::ModelTableOf(spec), std::move(model),
                                    basis, learning::Standing::kInterim, "forget"));
  return {};
}

}  // namespace

Result<std::vector<lake::TableName>> ReplaceModels(const step::Context& context,
                                                   const InterimFitter& fit) {
  std::vector<lake::TableName> replaced;
  for (const lake::TablePtr& table : PODIUM_TRY(upkeep::OwnTables(context.lake))) {
    if (table->name().role() != TableRole::kLearned) continue;
    const project::RankingSpec* spec = learning::FindLearner(context.project, table->name());
    // The erasure cannot wait for a ranking to be mended. The next training reports its fault.
    if (spec == nullptr || !fit || !PublishInterim(context, *spec, fit))
      PODIUM_TRY(learning::ClearModel(context.lake, table->name(), "forget"));
    replaced.push_back(table->name());
  }
  return replaced;
}

Result<std::optional<std::string>> LastErasure(const Session& session) {
  if (!session.where().environment.empty()) {
    const std::unique_ptr<Session> production = PODIUM_TRY(Session::Open({session.where().folder}));
    return LastErasure(*production);
  }
  if (PODIUM_TRY(IsErasureUnfinished(session.lake()))) return std::nullopt;
  const lake::TablePtr table = PODIUM_TRY(session.lake().Find(bronze::Forgotten::Name()));
  return table != nullptr ? lake::ValueOf(table->metadata().properties, kLastErasureProperty) : "";
}

}  // namespace podium::operations
