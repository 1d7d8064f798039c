#pragma once

// A table that loses rows notes the version that it had before. Its snapshot stays until the last
// step of the erasure, so every step can see what was theirs, also after a crash.

#include <list>
#include <map>
#include <memory>
#include <string>

#include "io/sql/temp_table.h"
#include "operations/forget/forget.h"
#include "operations/upkeep/revision.h"
#include "stages/bronze/erased/forgotten_filter.h"

namespace podium::operations {

/// What the steps of an erasure share, in production or in one environment. They take rows straight
/// out of tables, past any check or hold.
class Erasure {
 public:
  /// The names of SQL functions of text.
  struct Tests {
    std::string is_user;
    std::string mentions;  ///< A distinctive user id is a word of it.
    std::string embeds;    ///< Or is anywhere in a blob.
  };

  /// `readers` is production's `WithFormerTables`. Without `apply` it only counts.
  static Result<std::unique_ptr<Erasure>> Begin(const step::Context& context,
                                                const project::Project& readers,
                                                std::shared_ptr<const bronze::Forgotten> forgotten,
                                                bool apply, Receipt& receipt);

  /// The table as it was before it lost rows or was made again. Null if there was none.
  [[nodiscard]] lake::TablePtr Before(const lake::TableName& name) const;
  [[nodiscard]] Result<bool> HasLostRows(const lake::TableName& name) const;

  /// A predicate over bronze's columns, for a source's records that are to go.
  Result<std::string> IsTheirRecord(const lake::TableName& source);

  /// A temporary table of those among the `RawRecords` that the source had before.
  Result<std::string> TheirRecords(const lake::TableName& source);

  /// A predicate for an anonymous event that is on their device in their time.
  [[nodiscard]] std::string IsOnTheirDevice(const std::string& device,
                                            const std::string& time) const;

  /// Computes `query` once, and names its rows for as long as this object lasts.
  Result<std::string> Keep(const std::string& query);

  /// Stages the table without the rows for which `predicate` holds, and counts them in the receipt.
  /// Null if the table is missing or another engine's, or if only counting.
  Result<upkeep::Revision*> Remove(const lake::TablePtr& table, const std::string& predicate);

  /// Stages the table with the rows of `query` in place of its own.
  Result<upkeep::Revision*> Replace(const lake::TablePtr& table, const std::string& query);

  /// Commits all that is staged, or none of it.
  Result<void> Commit();

  /// The table's name in the receipt.
  [[nodiscard]] std::string Label(const lake::TableName& name) const;

  const step::Context& context;
  const project::Project& readers;
  const std::shared_ptr<const bronze::Forgotten> forgotten;
  Receipt& receipt;
  Tests tests;

 private:
  Erasure(const step::Context& run, const project::Project& whole,
          std::shared_ptr<const bronze::Forgotten> hashes, bool apply, Receipt& report);

  bool apply_;
  std::string is_on_their_device_;
  std::map<lake::TableName, lake::TablePtr> before_;
  std::map<lake::TableName, std::shared_ptr<bronze::ForgottenFilter>> filters_;
  std::map<lake::TableName, std::string> their_records_;
  std::list<sql::TempTable> kept_;
  std::list<upkeep::Revision> revisions_;
};

/// For a table whose old snapshots must stay, so that a later erasure does not start from them.
Result<void> DropVersionBefore(lake::Lake& lake, const lake::TablePtr& table);

/// A table that no longer knows its definition is rebuilt.
void AskForRebuild(upkeep::Revision& revision);

inline bool LosesRows(const upkeep::Revision& revision) {
  return !revision.change().rows_unchanged;
}

}  // namespace podium::operations
