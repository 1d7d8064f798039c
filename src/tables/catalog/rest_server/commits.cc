#include "tables/catalog/rest_server/commits.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>

#include "base/random.h"
#include "base/text.h"
#include "tables/catalog/rest_server/calls.h"
#include "tables/catalog/rest_server/table_updates.h"
#include "tables/catalog/rest_server/write_rules.h"
#include "tables/iceberg/commit.h"
#include "tables/iceberg/commit/history.h"

namespace podium::catalog {
namespace {

using iceberg::Swap;
using iceberg::TableName;

void LogPreviousVersion(Document& next, const Document& base, const std::string& base_location) {
  const Document& setting =
      Member(Member(next, "properties"), "write.metadata.previous-versions-max");
  const long kept = setting.is_string()
                        ? std::max(1L, std::strtol(setting.get<std::string>().c_str(), nullptr, 10))
                        : iceberg::kDefaultKeptVersions;
  Document& log = next["metadata-log"];
  log.push_back({{"timestamp-ms", base.at("last-updated-ms")}, {"metadata-file", base_location}});
  while (std::ssize(log) > kept) log.erase(0);
}

/// The swaps of one try at a commit. Their metadata files are removed with it.
struct Unapplied {
  ~Unapplied() {
    for (const Swap& swap : swaps) std::ignore = store.Remove(swap.next);
  }

  storage::ObjectStore& store;
  std::vector<Swap> swaps;
};

Outcome<Document> Stage(const ServedLake& lake, const RestChange& change,
                        std::vector<Swap>& swaps) {
  const std::optional<std::string> location = PODIUM_TRY(lake.catalog->Find(change.name));
  if (!location) {
    if (FindItem(change.requirements, "type", "assert-create") == nullptr) {
      return NoSuchTable(change.name);
    }
    PODIUM_TRY(CheckName(change.name.name));
    PODIUM_TRY(DescribeNamespace(lake, change.name.space));
  }
  const Document base = location ? PODIUM_TRY(ReadDocument(*lake.store, *location)) : Document();
  PODIUM_TRY(CheckRequirements(base, change.requirements));
  Document next = PODIUM_TRY(DraftTable(lake, change.name, base, change.updates));
  if (location) LogPreviousVersion(next, base, *location);
  const std::string file = iceberg::NextMetadataName(location.value_or(""), RandomUuid());
  swaps.push_back(
      {change.name, location, next.at("location").get<std::string>() + "/metadata/" + file});
  PODIUM_TRY(lake.store->Write(swaps.back().next, TextOf(next)));
  return Document{{"metadata-location", swaps.back().next}, {"metadata", std::move(next)}};
}

}  // namespace

Outcome<Document> DraftTable(const ServedLake& lake, const TableName& name, const Document& base,
                             const Document& updates) {
  Document next = PODIUM_TRY(ApplyUpdates(base, updates));
  if (!base.is_null() && Member(base, "table-uuid") != Member(next, "table-uuid")) {
    return BadRequest("a table's UUID cannot change");
  }
  PODIUM_TRY(CheckLocation(lake, name, next.at("location")));
  // What is valid but beyond Podium is still served to the engines that know it.
  const Result<iceberg::TableMetadata> read = iceberg::ParseMetadata(TextOf(next));
  if (!read && read.error().code != Code::kUnsupported) {
    return BadRequest("the table would be invalid: " + read.error().message);
  }
  return next;
}

Outcome<std::vector<Document>> CommitChanges(const ServedLake& lake,
                                             const std::vector<RestChange>& changes) {
  std::set<TableName> names;
  for (const RestChange& change : changes) {
    PODIUM_TRY(CheckMayWrite(lake, change.name));
    if (!names.insert(change.name).second) {
      return BadRequest("one commit changes a table twice");
    }
  }
  for (int number = 1;; ++number) {
    Unapplied attempt{*lake.store};
    std::vector<Document> tables;
    tables.reserve(changes.size());
    for (const RestChange& change : changes)
      tables.push_back(PODIUM_TRY(Stage(lake, change, attempt.swaps)));
    const Result<void> applied = lake.catalog->Apply(attempt.swaps);
    if (applied || applied.error().code == Code::kOutcomeUnknown) attempt.swaps.clear();
    if (applied) return tables;
    if (applied.error().code != Code::kConflict || number == iceberg::kMaxCommitAttempts) {
      return std::unexpected(applied.error());
    }
  }
}

std::unexpected<Refusal> NoSuchTable(const TableName& name) {
  return Refuse(404, "NoSuchTableException", Format("there is no table `{}`", name.ToString()));
}

}  // namespace podium::catalog
