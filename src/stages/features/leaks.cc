#include "stages/features/leaks.h"

#include "base/text.h"

namespace podium::features {

Result<void> RefuseUnversioned(const Plan& plan) {
  for (const Origin* origin : plan.AllOrigins()) {
    if (!origin->HasHistory()) {
      return Fail(Code::kUsage,
                  Format("feature group `{}` takes `{}` from {}, which keeps no history, so "
                         "today's values would leak into past rows",
                         plan.spec.name, origin->copies[0].column, origin->table.ToString()),
                  "take it from a silver table with `history: true`, or add --allow-unversioned if "
                  "it never changes");
    }
    if (const Origin::Copy* copy = origin->FindLaterKnowledge()) {
      return Fail(Code::kUsage,
                  Format("feature group `{}` reads `{}` of {}, which tells whether a later version "
                         "came or a user logged in, so the future would leak into past rows",
                         plan.spec.name, copy->column, origin->table.ToString()),
                  "leave it out, since `attributes` and `enrich` already take the version of the "
                  "time, or add --allow-unversioned");
    }
  }
  return {};
}

}  // namespace podium::features
