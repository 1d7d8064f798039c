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

namespace podium::catalog {
namespace {

using iceberg::Swap;
using iceberg::TableName;

constexpr long kDefaultKeptVersions = 100;

void LogPreviousVersion(Document& next, const Document& base, const std::string& base_location) {
  const Document& setting =
      Member(Member(next, "properties"), "write.metadata.previous-versions-max");
  const long kept = setting.is_string()
                        ? std::max(1L, std::strtol(setting.get<std::string>().c_str(), nullptr, 10))
                        : kDefaultKeptVersions;
  Document& log = next["metadata-log"];
  log.push_back({{"timestamp-ms", base.at("last-updated-ms")}, {"metadata-file", base_location}});
  while (std::ssize(log) > kept) log.erase(0);
}

std::string NextLocation(const Document& next, const std::optional<std::string>& base) {
  const unsigned long number =
      base ? std::strtoul(base->c_str() + (base->rfind('/') + 1), nullptr, 10) + 1 : 0;
  return Format("{}/metadata/{:05}-{}.metadata.json", next.at("location").get<std::string>(),
                number, RandomUuid());
}

/// One try at a commit. Its metadata files are removed with it, unless they may be in use.
class Attempt {
 public:
  explicit Attempt(const ServedLake& lake) : lake_(lake) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    for (const Swap& swap : swaps_) std::ignore = lake_.store->Remove(swap.next);
  }

  Outcome<Document> Stage(const RestChange& change) {
    const std::optional<std::string> location = PODIUM_TRY(lake_.catalog->Find(change.name));
    if (!location) {
      if (FindItem(change.requirements, "type", "assert-create") == nullptr) {
        return NoSuchTable(change.name);
      }
      PODIUM_TRY(CheckName(change.name.name));
      PODIUM_TRY(DescribeNamespace(lake_, change.name.space));
    }
    const Document base = location ? PODIUM_TRY(ReadDocument(*lake_.store, *location)) : Document();
    PODIUM_TRY(CheckRequirements(base, change.requirements));
    Document next = PODIUM_TRY(DraftTable(lake_, change.name, base, change.updates));
    if (location) LogPreviousVersion(next, base, *location);
    swaps_.push_back({change.name, location, NextLocation(next, location)});
    PODIUM_TRY(lake_.store->Write(swaps_.back().next, TextOf(next)));
    return Document{{"metadata-location", swaps_.back().next}, {"metadata", std::move(next)}};
  }

  Result<void> Apply() {
    Result<void> applied = lake_.catalog->Apply(swaps_);
    if (applied || applied.error().code == Code::kOutcomeUnknown) swaps_.clear();
    return applied;
  }

 private:
  const ServedLake& lake_;
  std::vector<Swap> swaps_;
};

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
    Attempt attempt(lake);
    std::vector<Document> tables;
    tables.reserve(changes.size());
    for (const RestChange& change : changes) tables.push_back(PODIUM_TRY(attempt.Stage(change)));
    const Result<void> applied = attempt.Apply();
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
