#pragma once

// Rows on this machine's disk, found by a hash of their key. They are derived from tables, so they
// are never synced, and whoever finds them missing, damaged or stale makes them again.

#include <memory>
#include <string>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::lake {

/// Named spaces of rows. A hash may have any number of rows, equal ones too, of any SQL types.
/// Only the holder of the writer lock may use it, on one thread. Damage gives kCorrupt.
class KeyedState {
 public:
  struct Space {
    std::string name;
    /// A query that is only bound. Its first column is the hash, a UBIGINT that is never null.
    /// Rows go in, and come out, with exactly its columns.
    std::string shape;
  };

  /// Opens empty if the folder is missing or cannot be read. `engine` must outlive it.
  static Result<std::unique_ptr<KeyedState>> Open(sql::Engine& engine, const std::string& folder);
  ~KeyedState();

  /// What the last `Commit` was given; empty if there was none since `Clear`.
  [[nodiscard]] const std::string& stamp() const;

  /// Removes the stamp and all rows at once, from the disk too. Relations that this gave end here.
  [[nodiscard]] Result<void> Clear();

  /// Fills an empty space in bulk, after `Clear`, within the engine's memory limit.
  [[nodiscard]] Result<void> Load(const Space& space, const sql::Relation& rows);

  /// The rows that have a hash among the one column of `hashes`, which may repeat. The relation can
  /// be read any number of times while this object lasts, and does not show later changes.
  [[nodiscard]] Result<sql::Relation> Get(const Space& space, const sql::Relation& hashes);

  /// All rows, read from the disk by each statement that names the relation.
  [[nodiscard]] Result<sql::Relation> Scan(const Space& space);

  /// Leaves `hashes` with just `rows`, each of which has one of them. `Get` and `Scan` show this at
  /// once, but it reaches the disk only with `Commit`.
  [[nodiscard]] Result<void> Replace(const Space& space, const sql::Relation& hashes,
                                     const sql::Relation& rows);

  /// Stores the changes with `stamp`, all or none. If it is not called, the state next opens as it
  /// was, or empty if the changes were too many for memory.
  [[nodiscard]] Result<void> Commit(const std::string& stamp);

 private:
  struct State;
  explicit KeyedState(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace podium::lake
