#pragma once

#include <atomic>
#include <memory>

#include "serving/groups/evaluator.h"

namespace podium::serving {

using RowPtr = std::shared_ptr<const Row>;

/// Reads one definition of one feature group from a store. Thread-safe.
///
/// Every read asks the store. Only the arithmetic is remembered, for as long as an entity's record
/// stays the same and no window moves past one of its terms.
class Group {
 public:
  /// `store` and `sandbox` outlive it.
  static Result<std::shared_ptr<Group>> Open(std::string name, std::string_view shape_json,
                                             Store& store, Sandbox& sandbox);

  Group(std::string name, features::Shape shape, Store& store, Sandbox& sandbox);
  ~Group();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const features::Shape& shape() const { return evaluator_.shape(); }
  [[nodiscard]] const std::string& space() const { return space_; }

  /// The values of an entity that nothing is known of.
  [[nodiscard]] const RowPtr& empty_row() const { return empty_row_; }

  /// One for each id, which is UTF-8.
  [[nodiscard]] Result<std::vector<RowPtr>> Read(std::span<const std::string_view> ids, Micros at);

  /// Likewise, for a pass over all entities that must not push the busy ones out of memory.
  [[nodiscard]] Result<std::vector<RowPtr>> ReadOnce(std::span<const std::string_view> ids,
                                                     Micros at);

  /// Of the entities that have a record, in order. `ttl` may have dropped some.
  [[nodiscard]] Result<std::vector<std::string>> Ids() const;

  /// Whether a record is kept only for its device's first login, and is no entity.
  [[nodiscard]] bool Hides(std::string_view key) const;

  /// The id of whoever is using a device: its latest user, or else the device's own.
  [[nodiscard]] Result<std::string> PersonAt(std::string_view anonymous_id) const;

  /// The id that a device has until it finds a user.
  [[nodiscard]] std::string DeviceEntity(std::string_view anonymous_id) const;

  /// If no more rows can be remembered, forgets a quarter of them. Too slow for a request to call.
  void MakeRoom();

  /// Appends the row's values as a JSON object.
  void AppendJson(std::string& out, const Row& row) const;

 private:
  struct Memory;

  Result<std::vector<RowPtr>> Fetch(std::span<const std::string_view> ids, Micros at,
                                    bool remembers);
  void Remember(std::string_view id, const RowPtr& row);

  std::string name_;
  std::string space_;
  Store& store_;
  Evaluator evaluator_;
  RowPtr empty_row_;
  std::unique_ptr<Memory> memory_;
};

}  // namespace podium::serving
