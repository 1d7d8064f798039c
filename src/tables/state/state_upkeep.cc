#include "tables/state/state_upkeep.h"

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "tables/state/derived_database.h"
#include "tables/state/idle_databases.h"
#include "tables/state/keyed_space.h"

namespace podium::lake {
namespace {

Result<void> PurgeDatabase(const std::string& folder, Micros age) {
  std::unique_ptr<rocksdb::DB> database = TakeIfOpen(folder);
  if (database == nullptr) {
    PODIUM_TRY(CheckStatus(rocksdb::DB::Open(DerivedDatabaseOptions(), folder, &database)));
  }
  std::string since;
  const rocksdb::Status found = database->Get({}, kReplacedSinceKey, &since);
  if (found.IsNotFound()) return {};
  PODIUM_TRY(CheckStatus(found));
  if (std::abs(WallClock() - std::strtoll(since.c_str(), nullptr, 10)) < age) return {};

  rocksdb::CompactRangeOptions whole;
  whole.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  PODIUM_TRY(CheckStatus(database->CompactRange(whole, nullptr, nullptr)));
  PODIUM_TRY(CheckStatus(database->Delete(UnloggedWrite(), kReplacedSinceKey)));
  return CheckStatus(database->Flush({}));
}

}  // namespace

std::string KeyedStateFolder(const std::string& root, const TableName& table) {
  return Format("{}/{}/state", root, table.ToString());
}

void PurgeReplacedState(const std::string& root, const std::vector<TableName>& tables, Micros age) {
  std::error_code ignored;
  for (const TableName& table : tables) {
    const std::string folder = KeyedStateFolder(root, table);
    if (std::filesystem::exists(folder, ignored) && !PurgeDatabase(folder, age)) {
      std::filesystem::remove_all(folder, ignored);
    }
  }
}

}  // namespace podium::lake
