#include "silver/standing_keys.h"

#include "base/text.h"
#include "engine/sql_text.h"
#include "silver/judge.h"

namespace podium::silver {

Result<std::string> RecordStandingKeys(Workspace& work, const Resolution& resolution) {
  const project::SilverSpec& spec = work.plan.spec;
  std::string rows = Format("SELECT {}, 'key' AS _kind, _batch_id, _sequence, _received_at FROM {}",
                            engine::QuoteNames(KeyColumns(work.plan)), resolution.standing);
  // With no key, or one that is the whole row, only logins matter later.
  if (spec.identity && (spec.key.empty() || spec.row_hash)) {
    rows +=
        Format(" WHERE {} IS NOT NULL AND {} IS NOT NULL",
               engine::QuoteName(spec.identity->anonymous), engine::QuoteName(spec.identity->user));
  }
  PODIUM_TRY(Workspace::Append(work.state, rows));
  const Target nothing{.columns = work.state.columns};
  if (!work.plan.LatestWins()) return work.Find(nothing, {}, "");

  const std::string new_keys = Format("(FROM {} WHERE {})", work.judged, kIsValid);
  std::string replaced = PODIUM_TRY(
      work.Keep("replaced_keys", Format("FROM {} WHERE _kind = 'key'",
                                        PODIUM_TRY(work.Find(work.state, spec.key, new_keys)))));
  PODIUM_TRY(work.state.writer->Delete("SELECT _position FROM " + replaced));
  return replaced;
}

}  // namespace podium::silver
