#include "tables/lake/stored_keys.h"

#include <array>

#include "tables/lake/types/declared_types.h"

namespace podium::lake {
namespace {

constexpr std::array kNames = {kRetainedFromProperty, kRetainedForProperty, kBuiltWithoutProperty,
                               kDeclaredTypesProperty};

void Copy(const iceberg::Properties& from, iceberg::Properties& to) {
  for (const char* name : kNames) {
    to.erase(name);
    if (const auto found = from.find(name); found != from.end()) to.insert(*found);
  }
}

}  // namespace

void RecordRowProperties(iceberg::TableChange& change) {
  Copy(change.draft.properties, change.summary);
}

void RestoreRowProperties(const Table& then, iceberg::Properties& properties) {
  // Another engine's snapshots do not have them.
  for (const iceberg::Snapshot* snapshot : then.metadata().Ancestry()) {
    if (snapshot->summary.contains(kVersionKey)) return Copy(snapshot->summary, properties);
  }
  Copy({}, properties);
}

}  // namespace podium::lake
