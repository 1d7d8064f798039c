#pragma once

// A model is drafted in a session that only reads, while others go on writing the lake. It is then
// committed under the lock, unless what they did meanwhile has overtaken it.

#include "operations/run/session.h"
#include "serving/training/ranking_report.h"
#include "serving/training/trainer.h"
#include "stages/learning/table/schedule.h"

namespace podium::serving {

struct DraftRequest {
  operations::Where where;
  project::Project project;
  std::string ranking;
  Micros now = 0;
  std::string reason;
  /// A person asked for it, so it ends a hold, and replaces a model that came meanwhile.
  bool is_requested = false;
  std::string scratch_folder;  ///< The caller removes it.
  int threads = 0;
  learning::Progress progress = [](double) { return true; };

  [[nodiscard]] const project::RankingSpec& spec() const;
};

struct ModelDraft {
  std::optional<std::string> last_erasure;  ///< These two are as it began.
  learning::Assessment before;
  Result<TrainingResult> result;
  Micros duration = 0;
};

/// Writes nothing, and takes no lock. A failure of the training itself is in the draft, since an
/// erasure may have caused it by removing files.
Result<ModelDraft> DraftModel(const DraftRequest& request);

/// Publishes the model, or records its refusal. `session` is writing.
RankingReport CommitDraft(operations::Session& session, const DraftRequest& request,
                          ModelDraft draft);

/// Popularity alone, which takes a moment. It serves until a training has ended.
Result<learning::Model> FitInterimModel(const step::Context& context,
                                        const project::RankingSpec& spec);

/// `kDue`, `kHeld` or `kUpToDate`, with the reason.
RankingReport ReportOn(const std::string& ranking, const learning::Assessment& assessment);

}  // namespace podium::serving
