#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/hash.h"
#include "base/result.h"
#include "io/sql/function.h"
#include "stages/identity/timeline.h"

namespace podium::features {

/// Identity as of any time, as a SQL function. It takes an anonymous event's device, time and the
/// time after which it is known, and gives a list of structs of `owner`, `since` and `until`.
/// A null device, or one without links, gives one null owner.
class Owners : public sql::RowFunction, public sql::Portable {
 public:
  static constexpr std::string_view kKind = "owners";
  static Result<sql::Made> Make(sql::Engine& engine, std::string_view recipe);

  /// `asked` and `also_earlier` say when the answers must be right: see `Timeline::Attribute`.
  Owners(std::vector<Micros> asked, bool also_earlier, bool last_user_wins);

  /// `query` gives logins as device, user, and a `Timeline::Login`'s time, `from` and `until`.
  /// Those of one device are together and in order, and come in one call. If the executor has
  /// tasks, it reads relations that are sharded by device, and each task loads its own.
  [[nodiscard]] Result<void> Load(sql::Engine& engine, const std::string& query);

  /// Frees the links, since the engine keeps its functions for ever.
  void Clear();

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;

  [[nodiscard]] std::string_view kind() const override { return kKind; }
  [[nodiscard]] std::vector<std::string> Recipes(int64_t bytes_per_task) const override;
  [[nodiscard]] std::string Reads() const override;

 private:
  std::vector<std::string> queries_for_tasks_;
  std::vector<Micros> asked_;
  bool also_earlier_;
  bool last_user_wins_;
  std::vector<std::string> users_;
  std::unordered_map<std::string, identity::Timeline, TextHash, std::equal_to<>> devices_;
};

}  // namespace podium::features
