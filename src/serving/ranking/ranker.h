#pragma once

#include <atomic>

#include "project/spec.h"
#include "serving/ranking/scorer.h"

namespace podium::serving {

/// Work on more ids than this is too slow for a thread that answers lookups.
inline constexpr size_t kMostQuickIds = 1000;

/// Every id is UTF-8.
struct RankRequest {
  std::optional<std::string_view> user_id;
  std::optional<std::string_view> anonymous_id;
  std::vector<std::string_view> items;
  bool skips_unknown_items = false;
  size_t k = SIZE_MAX;
};

struct Ranking {
  struct Entry {
    size_t item;  ///< Its place in the request.
    std::optional<double> score;
  };

  std::vector<Entry> entries;
  Subject user;
  std::vector<Subject> items;  ///< As requested.
  size_t filtered_out = 0;
  bool is_cold_start = false;
  std::optional<Error> outage;  ///< Why everyone got the empty values, if they did.
};

/// Keeps the first `count`: highest first, null last, ties in the order of their places.
void KeepBest(std::vector<Ranking::Entry>& entries, size_t count);

/// One ranking, over the definitions of its groups that are being served. Its SQL runs in an engine
/// of its own, so that it shares no lock or memory limit with another. Thread-safe.
class Ranker {
 public:
  /// One of the ranking's `candidates`.
  struct Top {
    std::unique_ptr<Scorer> scorer;
    size_t count;
  };

  /// `user` is null if the ranking has none. Fails if its SQL, which is bound in `sandbox`, does
  /// not fit the groups.
  static Result<std::shared_ptr<Ranker>> Make(const project::RankingSpec& spec,
                                              std::shared_ptr<Group> user,
                                              std::shared_ptr<Group> item, Sandbox& sandbox);

  Ranker(std::string name, std::shared_ptr<Group> user, std::shared_ptr<Group> item)
      : name_(std::move(name)), user_(std::move(user)), item_(std::move(item)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Group* user_group() const { return user_.get(); }
  [[nodiscard]] Group& item_group() const { return *item_; }
  [[nodiscard]] const Scorer& score() const { return *score_; }
  [[nodiscard]] const Scorer* filter() const { return filter_.get(); }
  [[nodiscard]] const std::vector<Top>& tops() const { return tops_; }

  /// Whether ranking so many items may hold up a thread that answers lookups for no more than a
  /// moment: they are few, no SQL needs DuckDB, and the last request was quick.
  [[nodiscard]] bool IsQuick(size_t items) const;

  /// It reads the store alone. If that fails it ranks as a cold start, unless it has a filter,
  /// which cannot then be judged. kSql if its SQL fails, or a filter that raised an error left
  /// nothing.
  [[nodiscard]] Result<Ranking> Rank(const RankRequest& request, Micros at);

  [[nodiscard]] Subject UnknownUser() const;
  [[nodiscard]] std::vector<Subject> Items(std::span<const std::string_view> ids,
                                           std::vector<RowPtr> rows) const;

 private:
  [[nodiscard]] Result<Subject> ReadUser(const RankRequest& request, Micros at) const;
  [[nodiscard]] Result<Ranking> ReadInputs(const RankRequest& request, Micros at) const;

  std::string name_;
  std::shared_ptr<Group> user_;
  std::shared_ptr<Group> item_;
  Sandbox sandbox_;
  std::unique_ptr<Scorer> score_;
  std::unique_ptr<Scorer> filter_;
  std::vector<Top> tops_;
  std::atomic<bool> was_slow_ = false;
};

}  // namespace podium::serving
