#include "serving/training/model_draft.h"

#include <algorithm>

#include "base/text.h"
#include "io/http/metrics.h"
#include "operations/forget/models.h"
#include "operations/run/validate.h"
#include "stages/learning/items/tables.h"
#include "tables/lake/rollback.h"

namespace podium::serving {
namespace {

/// Why the draft must not be committed; empty if it may.
Result<std::string> WhyOvertaken(operations::Session& session, const DraftRequest& request,
                                 const ModelDraft& draft, const lake::Table* table) {
  if (PODIUM_TRY(operations::LastErasure(session)) != draft.last_erasure)
    return "people were erased while it was being trained";
  const std::optional<int64_t> held_at = table != nullptr ? lake::HeldAt(*table) : std::nullopt;
  if (held_at && !draft.before.damage && (!request.is_requested || held_at != draft.before.held_at))
    return "it was rolled back meanwhile";
  const std::optional<learning::StoredModel> stored = learning::StoredModel::In(table);
  const std::optional<learning::StoredModel>& before = draft.before.stored;
  const bool is_new = stored && !stored->is_interim &&
                      (before ? before->facts.version != stored->facts.version
                              : !draft.before.damage || learning::CheckModelFiles(*table));
  const bool is_refused = draft.result && !draft.result->trained.objection.empty();
  return is_new && (is_refused || !request.is_requested) ? "another model was published meanwhile"
                                                         : "";
}

Result<void> CommitInto(operations::Session& session, const DraftRequest& request, ModelDraft draft,
                        RankingReport& report) {
  using enum RankingReport::Status;
  const lake::TableName name = learning::ModelTableOf(request.spec());
  const lake::TablePtr table = PODIUM_TRY(session.lake().Find(name));
  const std::string overtaken = PODIUM_TRY(WhyOvertaken(session, request, draft, table.get()));
  if (const auto stored = learning::StoredModel::In(table.get());
      stored && (!draft.before.damage || !overtaken.empty())) {
    report.model = stored->facts;
  }
  if (!overtaken.empty()) {
    report.status = kSkipped;
    report.reason = overtaken;
    return {};
  }
  if (draft.before.damage) report.notes.push_back(draft.before.damage->message);
  auto [trained, notes] = PODIUM_TRY(std::move(draft.result));
  report.notes.append_range(notes);
  if (!trained.objection.empty() && report.model) {
    report.status = kRefused;
    report.refused = learning::ModelFacts::Of(trained.model);
    report.objection = trained.objection;
    return learning::RecordRefusal(session.lake(), name, draft.before.basis, trained.objection);
  }
  report.model = PODIUM_TRY(learning::PublishModel(session.lake(), name, std::move(trained.model),
                                                   draft.before.basis, learning::Standing::kTrained,
                                                   request.reason));
  report.status = kTrained;
  return {};
}

/// Whether `model` lacks most of what is trending in `other`.
bool LacksTrends(const learning::Model& model, const learning::Model& other) {
  const learning::ItemModel::Tables& tables = other.items->tables();
  double share = 0;
  for (size_t item = 0; item < tables.ids.size(); ++item) {
    if (!model.items->Find(tables.ids[item])) share += tables.stats[item].trending;
  }
  return share > 0.5;
}

/// The comparison judges only trees, so it would keep a model whose items have had their day. A
/// flood of stray items is given a horizon to pass, unless the earlier ones have left the data.
bool IsOutOfDate(const learning::Model& rival, const learning::Model& fresh) {
  return LacksTrends(rival, fresh) &&
         (fresh.trained_at - rival.trained_at >= rival.horizon || LacksTrends(fresh, rival));
}

Result<TrainingResult> TrainAgainstRival(const step::Context& context, const DraftRequest& request,
                                         learning::Assessment& assessment) {
  TrainingRun run{.progress = request.progress, .threads = request.threads};
  if (assessment.is_rival) {
    const Result<learning::ModelPtr> rival = learning::ReadModel(context.lake, request.spec());
    if (!rival && rival.error().code != Code::kCorrupt) return std::unexpected(rival.error());
    if (!rival) assessment.damage = rival.error();
    run.in_service = rival.value_or(nullptr);
  }
  TrainingResult result = PODIUM_TRY(TrainRanking(context, request.spec(), run));
  if (!result.trained.objection.empty() && IsOutOfDate(*run.in_service, result.trained.model)) {
    result.trained.objection.clear();
    result.notes.emplace_back("the model that was in service lacks most of what is trending now");
  }
  return result;
}

}  // namespace

const project::RankingSpec& DraftRequest::spec() const {
  return *std::ranges::find(project.rankings, ranking, &project::RankingSpec::name);
}

Result<ModelDraft> DraftModel(const DraftRequest& request) {
  const Micros start = http::SteadyClock();
  const auto session = PODIUM_TRY(operations::Session::Open(request.where));
  PODIUM_TRY(operations::CheckSamePlaces(request.project.settings, session->project().settings));
  ModelDraft draft{PODIUM_TRY(operations::LastErasure(*session))};
  if (!draft.last_erasure) {
    return Fail(Code::kBusy, "a `forget` is not finished",
                "let it end; if it was cut short, `podium run` finishes it");
  }
  // An environment's tables were listed before production said that.
  if (!request.where.environment.empty()) PODIUM_TRY(session->lake().Reload());
  // The usual folders are the writer's. An erasure removes this one too.
  PODIUM_TRY(session->engine().Set("temp_directory", request.scratch_folder));
  PODIUM_TRY(session->MakeContext(request.now));
  const step::Context context{.project = request.project,
                              .lake = session->lake(),
                              .now = request.now,
                              .index_folder = request.scratch_folder + "/index",
                              .scratch_folder = request.scratch_folder + "/tmp"};
  draft.before = PODIUM_TRY(learning::Assess(context, request.spec()));
  draft.result = TrainAgainstRival(context, request, draft.before);
  draft.duration = http::SteadyClock() - start;
  return draft;
}

RankingReport CommitDraft(operations::Session& session, const DraftRequest& request,
                          ModelDraft draft) {
  RankingReport report{
      .name = request.ranking, .reason = request.reason, .duration = draft.duration};
  report.NoteFailure(CommitInto(session, request, std::move(draft), report));
  return report;
}

Result<learning::Model> FitInterimModel(const step::Context& context,
                                        const project::RankingSpec& spec) {
  return PODIUM_TRY(TrainRanking(context, spec, {.is_only_popular = true})).trained.model;
}

RankingReport ReportOn(const std::string& ranking, const learning::Assessment& assessment) {
  using enum RankingReport::Status;
  RankingReport report{ranking, assessment.why_due.empty() ? kUpToDate : kDue, assessment.why_due};
  if (assessment.stored) report.model = assessment.stored->facts;
  if (!assessment.held_at) return report;
  report.status = kHeld;
  report.reason =
      Format("it was rolled back; `podium train {}` or `podium run --resume` ends that", ranking);
  return report;
}

}  // namespace podium::serving
