#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/storage/object_store.h"
#include "tables/catalog/rest_client/remote_tables.h"

namespace podium::catalog {

/// Swaps that belong together. The first table leads.
struct JournalEntry {
  int64_t number = 0;  ///< Above that of every earlier entry that changed one of its tables.
  std::vector<iceberg::Swap> swaps;
};

/// The newest entry, and the version of the journal that it was read from.
struct JournalHead {
  RemoteTable table;
  JournalEntry entry;  ///< Has no swaps in a new lake.
};

/// Records in a table's `metadata` that `entry` is the last to change it. A table also keeps a copy
/// of an entry that has other tables, so that it can be completed if the journal is dropped.
void StampWithEntry(Document& metadata, const JournalEntry& entry);

/// The number of the last entry that changed the table; 0 if none has.
int64_t LastEntryOf(const RemoteTable& table);

/// The table `meta.commits`. It has no rows: each snapshot's summary is one entry.
class Journal {
 public:
  /// Both must outlive it.
  Journal(RemoteTables& tables, storage::ObjectStore& store) : tables_(tables), store_(store) {}

  Result<JournalHead> Read();

  /// kConflict if another entry followed `head` first. kOutcomeUnknown if it cannot be told.
  [[nodiscard]] Result<void> Append(const JournalHead& head, const JournalEntry& entry);

  /// Carries out what is left of `entry`. Any number of writers may do so at once, at any later
  /// time. `current` holds its tables as last loaded, in order, and is kept up to date.
  ///
  /// kConflict or kUnsupported: the leading table was changed by another engine, or the catalog
  /// refused it, so none of the entry applies. After kOutcomeUnknown it is still to be done.
  /// Once the leader has changed, the others follow, on top of any other engine's commit.
  [[nodiscard]] Result<void> Apply(const JournalEntry& entry, std::vector<RemoteTable>& current);

 private:
  Result<JournalEntry> NewestEntryInTables();
  Result<Document> Draft(const JournalHead& head, const JournalEntry& entry);

  RemoteTables& tables_;
  storage::ObjectStore& store_;
};

/// Whether the table is as `swap` expects it.
Result<bool> IsBaseOf(const iceberg::Swap& swap, const RemoteTable& table,
                      storage::ObjectStore& store);

/// Writes the metadata that makes the change of `swap` on top of the version at `current`, which
/// another engine committed after the swap's base. That engine's rows are all kept.
/// kConflict if both took rows out or both changed the columns.
Result<iceberg::Swap> RebaseSwap(const iceberg::Swap& swap, const std::string& current,
                                 storage::ObjectStore& store);

}  // namespace podium::catalog
