#include "stages/silver/keys/standing_keys.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/judge/judge.h"

namespace podium::silver {

Result<std::string> RecordStandingKeys(Workspace& work, const Resolution& resolution) {
  const project::SilverSpec& spec = work.plan.spec;
  std::string rows = Format("SELECT {}, 'key' AS _kind, _batch_id, _sequence, _received_at FROM {}",
                            sql::QuoteNames(KeyColumns(work.plan)), resolution.standing);
  // With no key, or one that is the whole row, only logins matter later.
  if (spec.identity && (spec.key.empty() || spec.row_hash)) {
    rows +=
        PODIUM_SQL(" WHERE {anonymous} IS NOT NULL AND {user} IS NOT NULL",
                   sql::QuoteName(spec.identity->anonymous), sql::QuoteName(spec.identity->user));
  }
  PODIUM_TRY(Workspace::Append(work.state, rows));
  const Target nothing{.columns = work.state.columns};
  if (!work.plan.LatestWins()) return work.Find(nothing, {}, "");

  const std::string new_keys =
      PODIUM_SQL("(FROM {judged} WHERE {kIsValid})", work.judged, kIsValid);
  std::string replaced = PODIUM_TRY(
      work.Keep("replaced_keys", Format("FROM {} WHERE _kind = 'key'",
                                        PODIUM_TRY(work.Find(work.state, spec.key, new_keys)))));
  PODIUM_TRY(work.state.writer->Delete("SELECT _position FROM " + replaced));
  return replaced;
}

}  // namespace podium::silver
