#pragma once

#include "serving/ranking/ranker.h"
#include "serving/training/offline_store.h"

namespace podium::serving {

/// A server's `Ranker` at one time, with all of its items. Its users have yet to be loaded.
class OfflineRanker {
 public:
  /// A SELECT under `candidates` reads today's tables, so it must not run for a time in the past.
  enum class Queries { kWithheld, kRun };

  static Result<std::unique_ptr<OfflineRanker>> Open(const step::Context& context,
                                                     const project::RankingSpec& spec,
                                                     learning::ModelPtr learned,
                                                     const FindRecords& find, Micros at,
                                                     Queries queries = Queries::kWithheld);

  [[nodiscard]] OfflineStore& store() const { return *store_; }
  [[nodiscard]] Ranker& ranker() const { return *ranker_; }

  /// For users to read: how it differs from a server's.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  /// Some users, in order, and the list of each.
  using Visit = std::function<Result<void>(int64_t first_row, std::span<const std::string> users,
                                           std::span<const Ranking> lists)>;

  /// Makes `request` for each of `users` on all cores, with few in memory at once. They have
  /// `_user`, and a `_row` that counts from 0.
  [[nodiscard]] Result<void> RankAll(const sql::TempTable& users, const RankRequest& request,
                                     const Visit& visit);

 private:
  OfflineRanker(sql::Engine& engine, Micros at) : engine_(engine), at_(at) {}

  sql::Engine& engine_;
  Micros at_;
  std::vector<std::string> notes_;
  std::unique_ptr<OfflineStore> store_;
  std::shared_ptr<Ranker> ranker_;
  WorkQueues queues_;  ///< Last, since its jobs use the rest.
};

/// As `RankAll` and `SelectUsers` take them.
Result<sql::TempTable> StoreUsers(sql::Engine& engine, std::span<const std::string_view> users);

}  // namespace podium::serving
