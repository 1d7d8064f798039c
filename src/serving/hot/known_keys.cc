#include "serving/hot/known_keys.h"

#include <algorithm>

#include "io/sql/sql_format.h"
#include "io/sql/vector.h"
#include "tables/lake/changes.h"

namespace podium::serving {

Result<void> KnownKeys::Follow(const lake::Table& table, const std::string& hash,
                               const std::string& condition) {
  if (table.version() == version_) return {};
  const auto read = [&](const sql::Relation& rows) -> Result<std::vector<uint64_t>> {
    std::vector<uint64_t> hashes;
    PODIUM_TRY(table.services().engine.ForEachBatch(
        PODIUM_SQL("SELECT {hash} FROM {rows} WHERE {condition}", hash, rows, condition),
        [&](const sql::Batch& batch) {
          hashes.append_range(std::span(&batch[0].At<uint64_t>(0), batch.rows()));
        }));
    return hashes;
  };
  std::optional<lake::Changes> changes;
  if (!version_.empty()) changes = PODIUM_TRY(lake::ChangesSince(table, version_));
  if (changes) Add(PODIUM_TRY(read(changes->touched)));
  if (!changes || std::cmp_greater(size(), 2 * PODIUM_TRY(table.CountRows()))) {
    std::vector<uint64_t> all = PODIUM_TRY(table.Scan().and_then(read));
    runs_.clear();
    Add(std::move(all));
  }
  version_ = table.version();
  return {};
}

bool KnownKeys::Contains(uint64_t hash) const {
  return std::ranges::any_of(
      runs_, [&](const auto& run) { return std::ranges::binary_search(*run, hash); });
}

size_t KnownKeys::size() const {
  size_t count = 0;
  for (const auto& run : runs_) count += run->size();
  return count;
}

void KnownKeys::Add(std::vector<uint64_t> hashes) {
  std::ranges::sort(hashes);
  for (; !runs_.empty() && runs_.back()->size() < 2 * hashes.size(); runs_.pop_back()) {
    std::vector<uint64_t> merged;
    merged.reserve(hashes.size() + runs_.back()->size());
    std::ranges::set_union(hashes, *runs_.back(), std::back_inserter(merged));
    hashes = std::move(merged);
  }
  if (!hashes.empty()) runs_.push_back(std::make_shared<std::vector<uint64_t>>(std::move(hashes)));
}

}  // namespace podium::serving
