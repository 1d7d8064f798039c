#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stages/models/planner.h"
#include "stages/models/update/changes.h"
#include "stages/step/checkpoint.h"

namespace podium::models {

/// What a model's table needs, and the cheapest way to do it that can be proved.
struct Backlog {
  enum class Method {
    kWhole,
    kFollow,             ///< The changes, through its plan.
    kRecomputeDeclared,  ///< The days or keys of its `incremental`, where there is no such plan.
  };

  /// Turns an update that stopped into a rebuild, and says why.
  void FallBack(const Error& error, const std::string& why_costly);

  [[nodiscard]] lake::Progress ToProgress() const;

  step::Work work;
  step::Checkpoint goal;  ///< What to record once the work is done.
  Method method = Method::kWhole;
  std::shared_ptr<const Planned> plan;  ///< Null if there is no work.
  InputChanges changes;
  bool keeps_state = false;  ///< If it is built whole.
  bool was_costly = false;   ///< Its last update cost too much.
  int64_t rebuilds = 0;      ///< Since it last tried to keep state, this one included.
  std::string note;
};

/// As if the `changing` inputs had changed too. Writes nothing.
Result<Backlog> FindBacklog(const step::Context& context, const project::ModelSpec& model,
                            const std::vector<lake::TableName>& changing = {});

}  // namespace podium::models
