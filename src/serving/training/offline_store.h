#pragma once

#include <optional>

#include "serving/ranking/inputs.h"
#include "serving/training/group_records.h"

namespace podium::serving {

/// A ranking's feature groups over a store in memory, which is filled from the lake and not by a
/// server. They start with no records. Nothing may read them while some are being loaded.
class OfflineStore {
 public:
  static Result<std::unique_ptr<OfflineStore>> Open(sql::Engine& engine,
                                                    const project::RankingSpec& spec,
                                                    const FindRecords& find);

  OfflineStore(sql::Engine& engine, std::unique_ptr<sql::Engine> sandbox)
      : engine_(engine), sandbox_{std::move(sandbox)} {}

  [[nodiscard]] Store& store() const { return *store_; }

  /// They must not outlast this.
  [[nodiscard]] const Inputs& inputs() const { return inputs_; }

  /// All of them.
  [[nodiscard]] Result<void> LoadItems();

  enum class Histories { kStored, kInRequests };

  /// Finds the records of `users`, which have `_row` and `_user`. They wait in the engine.
  [[nodiscard]] Result<void> SelectUsers(const sql::Relation& users, Histories histories);

  /// Those whose `_row` is from `first` up to but not including `end`, in place of any before.
  [[nodiscard]] Result<void> LoadUsers(int64_t first, int64_t end);

 private:
  /// One use of a group. Each has a space of its own.
  struct Part {
    std::shared_ptr<Group> group;
    GroupRecords records;
    std::optional<sql::TempTable> selected;
  };

  Result<Part> OpenPart(const std::string& group, const std::string& role, const FindRecords& find);

  /// `query` gives each entity once, with its record; or is empty.
  Result<void> Replace(Group& group, const std::string& query);

  sql::Engine& engine_;
  std::unique_ptr<Store> store_ = MakeMemoryStore();
  Sandbox sandbox_;
  Part users_;
  Part histories_;
  Part items_;
  Inputs inputs_;
};

}  // namespace podium::serving
