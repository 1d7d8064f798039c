#pragma once

#include <vector>

#include "tables/catalog/rest_client/journal.h"

namespace podium::catalog {

/// Whether the table is as `swap` expects it.
Result<bool> IsBaseOf(const iceberg::Swap& swap, const RemoteTable& table,
                      storage::ObjectStore& store);

/// Carries out what is left of `entry`. Any number of writers may do so at once, at any later time.
/// `current` holds its tables as last loaded, in order, and is kept up to date.
///
/// kConflict or kUnsupported: the leading table was changed by another engine, or the catalog
/// refused it, so none of the entry applies. After kOutcomeUnknown it is still to be done.
/// Once the leader has changed, the others follow, on top of any other engine's commit.
Result<void> ApplyEntry(const JournalEntry& entry, std::vector<RemoteTable>& current,
                        RemoteTables& tables, storage::ObjectStore& store,
                        const iceberg::Catalog& catalog);

}  // namespace podium::catalog
