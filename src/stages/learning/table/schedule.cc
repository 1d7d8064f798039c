#include "stages/learning/table/schedule.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "stages/learning/table/subject.h"
#include "stages/step/checkpoint.h"
#include "stages/step/inputs.h"
#include "tables/iceberg/commit/file_changes.h"
#include "tables/lake/rollback.h"

namespace podium::learning {
namespace {

/// Popularity is tried again once the rows have grown by a quarter, and by this many more.
constexpr int64_t kLeastNewRows = 100;

std::vector<const project::FeatureSpec*> GroupsReadBy(const project::Project& project,
                                                      const project::RankingSpec& spec) {
  std::vector<const project::FeatureSpec*> groups;
  for (const project::FeatureSpec& group : project.features) {
    if (group.name == spec.learn->history || group.name == spec.user || group.name == spec.item ||
        std::ranges::contains(spec.with, group.name, &project::JoinedGroup::group)) {
      groups.push_back(&group);
    }
  }
  return groups;
}

/// The settings that decide what is trained. Rules and `score` come after the model.
std::string TrainedSettings(const project::RankingSpec& spec) {
  std::string bytes;
  const auto add = [&](const auto&... texts) { (AppendSized(bytes, texts), ...); };
  const project::LearnSpec& learn = *spec.learn;
  add(learn.from.ToString(), learn.user.name, learn.item.name,
      learn.weight ? learn.weight->text : "", std::to_string(learn.horizon.value_or(0)),
      learn.repeats ? "repeats" : "", learn.allow_unversioned ? "unversioned" : "",
      spec.model ? "file" : "", spec.user, spec.item);
  for (const auto& [name, group] : spec.with) add("with", name, group);
  for (const auto& [name, sql] : spec.inputs) add("input", name, sql.text);
  for (const project::CandidateSpec& source : spec.candidates) {
    add(std::to_string(std::to_underlying(source.kind)), source.sql.text, std::to_string(source.n),
        source.vector.name, source.metric);
  }
  return bytes;
}

/// Adds what a table, or those behind a view, say of themselves.
Result<void> AddLearnedFrom(const step::Context& context, const lake::TableName& name,
                            Basis& basis) {
  if (const project::ModelSpec* view = context.project.FindView(name)) {
    basis.definition += step::DefinitionOf(*view);
    for (const lake::TableName& input : view->inputs)
      PODIUM_TRY(AddLearnedFrom(context, input, basis));
    return {};
  }
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
  if (table == nullptr || table->metadata().CurrentSnapshot() == nullptr) return {};
  basis.definition += step::Checkpoint::Of(table.get()).definition;
  basis.inputs += table->version();
  const auto totals = iceberg::RecordedTotals(*table->metadata().CurrentSnapshot());
  basis.rows += totals ? std::max<int64_t>(totals->records - totals->position_deletes, 0)
                       : PODIUM_TRY(table->CountRows());
  return {};
}

std::string WhyDue(const StoredModel& stored, const Basis& now, Micros retrain, bool will_change) {
  const Basis& last = stored.last_training;
  if (last.definition != now.definition) return step::kDefinitionChanged;
  if (stored.is_interim) return "its model only stands in";
  if (stored.facts.trained_at - now.at >= retrain) return "its model is from a later time";
  if (!will_change && !last.inputs.empty() && last.inputs == now.inputs) return "";
  if (std::abs(now.at - last.at) >= retrain) return "`retrain` is due";
  const bool has_grown =
      now.rows >= std::max<int64_t>(2 * last.rows, 1) ||
      (!stored.facts.why_popular.empty() && now.rows >= (last.rows * 5 / 4) + kLeastNewRows);
  return has_grown ? "there is much more data" : "";
}

}  // namespace

const project::RankingSpec* FindLearner(const project::Project& project,
                                        const lake::TableName& table) {
  const auto found = std::ranges::find(project.rankings, table, ModelTableOf);
  return found != project.rankings.end() && found->learn ? &*found : nullptr;
}

std::set<lake::TableName> NodesReadBy(const project::Project& project,
                                      const project::RankingSpec& spec) {
  std::set<lake::TableName> nodes = {spec.learn->from};
  for (const project::FeatureSpec* group : GroupsReadBy(project, spec))
    nodes.insert(group->table.name);
  return nodes;
}

Result<Basis> CurrentBasis(const step::Context& context, const project::RankingSpec& spec) {
  Basis basis{context.now, TrainedSettings(spec)};
  PODIUM_TRY(AddLearnedFrom(context, spec.learn->from, basis));
  bool is_behind_lake = false;
  for (const project::FeatureSpec* group : GroupsReadBy(context.project, spec)) {
    const lake::TablePtr table = PODIUM_TRY(context.lake.Find(group->table.name));
    const step::Checkpoint built = step::Checkpoint::Of(table.get());
    basis.definition += built.definition;
    if (table != nullptr && group->name == spec.learn->history) {
      // Its rows also change when the clock passes events that were dated ahead.
      basis.inputs += table->version();
      is_behind_lake = context.now < ParseIsoInstant(built.clock).value_or(context.now);
    }
    // A group's own rows move with its windows, which is no news.
    basis.inputs += built.VersionOf(group->from);
    for (const project::AttributeSpec& attributes : group->attributes)
      basis.inputs += built.VersionOf(attributes.from);
  }
  basis.definition = SubjectOf(*spec.learn) + HashHex(basis.definition);
  basis.inputs = is_behind_lake ? "" : HashHex(basis.inputs);
  return basis;
}

Result<Assessment> Assess(const step::Context& context, const project::RankingSpec& spec,
                          bool will_change) {
  Assessment assessment{PODIUM_TRY(CurrentBasis(context, spec))};
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(ModelTableOf(spec)));
  if (const Result<void> sound = table != nullptr ? CheckModelFiles(*table) : Result<void>();
      !sound) {
    if (sound.error().code != Code::kCorrupt) return std::unexpected(sound.error());
    assessment.damage = sound.error();
    assessment.why_due = "its model is damaged";
    return assessment;
  }
  assessment.stored = StoredModel::In(table.get());
  if (!assessment.stored) {
    assessment.why_due = "it has no model";
    return assessment;
  }
  const StoredModel& stored = *assessment.stored;
  assessment.held_at = lake::HeldAt(*table);
  assessment.why_due = WhyDue(stored, assessment.basis, spec.learn->retrain, will_change);
  assessment.is_rival = !stored.is_interim && stored.facts.why_popular.empty() &&
                        stored.facts.trained_at <= context.now &&
                        stored.last_training.definition == assessment.basis.definition;
  return assessment;
}

}  // namespace podium::learning
