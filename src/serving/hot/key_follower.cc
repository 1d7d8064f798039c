#include "serving/hot/key_follower.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/vector.h"
#include "tables/lake/changes.h"

namespace podium::serving {

Result<void> KeyFollower::Follow(const lake::Table& table, const std::string& hash,
                                 const std::string& condition) {
  if (table.version() == version_) return {};
  const auto add = [&](const KnownKeys& earlier, const sql::Relation& rows) -> Result<KnownKeys> {
    std::vector<uint64_t> hashes;
    PODIUM_TRY(table.services().engine.ForEachBatch(
        PODIUM_SQL("SELECT {hash} FROM {rows} WHERE {condition}", hash, rows, condition),
        [&](const sql::Batch& batch) {
          hashes.append_range(std::span(&batch[0].At<uint64_t>(0), batch.rows()));
        }));
    return earlier.With(std::move(hashes));
  };
  std::optional<lake::Changes> changes;
  if (!version_.empty()) changes = PODIUM_TRY(lake::ChangesSince(table, version_));
  if (changes) keys_ = PODIUM_TRY(add(keys_, changes->touched));
  if (!changes || std::cmp_greater(keys_.size(), 2 * PODIUM_TRY(table.CountRows()))) {
    keys_ = PODIUM_TRY(add({}, PODIUM_TRY(table.Scan())));
  }
  version_ = table.version();
  return {};
}

}  // namespace podium::serving
