#pragma once

// A server runs much the same small statements in each cycle, and planning them costs more than
// running them. So while an engine that expects repeats uses one thread, it holds a `TempTable` as
// encoded rows, and keeps the plan of each query that reads only such rows. No result changes.

#include "io/sql/engine.h"

namespace podium::sql {

void ExpectRepeats(Engine& engine);

/// Tests set PODIUM_REPEATS. A single run then works as a cycle does, and keeps plans at once.
bool AreRepeatsForced();

/// Whether a query over encoded rows may now run from a kept plan.
bool IsRepeating(const Engine& engine);

/// While one lasts, this thread's new `TempTable`s are tables of the database: they have `rowid`,
/// and cast what is inserted to their own types.
class DatabaseTables {
 public:
  DatabaseTables();
  DatabaseTables(const DatabaseTables&) = delete;
  DatabaseTables& operator=(const DatabaseTables&) = delete;
  ~DatabaseTables();

  static bool AreWanted();
};

}  // namespace podium::sql
