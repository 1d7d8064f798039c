#pragma once

#include <atomic>
#include <memory>

#include "serving/groups/evaluator.h"
#include "serving/groups/write_log.h"
#include "serving/store/text_map.h"

namespace podium::serving {

using RowPtr = std::shared_ptr<const Row>;

/// Reads one definition of one feature group from a store. Thread-safe.
///
/// Every read asks the store. Only the arithmetic is cached, for as long as an entity's record
/// stays the same and no window moves past one of its terms.
class Group {
 public:
  /// A scan of all entities must not push the busy ones out of the cache.
  enum class Purpose { kRequest, kScan };

  /// `store` and `sandbox` outlive it. `earlier` is the definition that it replaces, or null.
  static Result<std::shared_ptr<Group>> Open(std::string name, std::string_view shape_json,
                                             Store& store, Sandbox& sandbox, const Group* earlier);

  Group(std::string name, features::Shape shape, Store& store, Sandbox& sandbox);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const features::Shape& shape() const { return evaluator_.shape(); }

  /// The values of an entity that nothing is known of.
  [[nodiscard]] const RowPtr& empty_row() const { return empty_row_; }

  /// One for each id, which is UTF-8.
  [[nodiscard]] Result<std::vector<RowPtr>> Read(std::span<const std::string_view> ids, Micros at,
                                                 Purpose purpose = Purpose::kRequest);

  /// Of the entities that have a record, in order. `ttl` may have dropped some.
  [[nodiscard]] Result<std::vector<std::string>> Ids();

  /// Whether a key of its space names an entity.
  [[nodiscard]] bool IsId(std::string_view key) const;

  [[nodiscard]] WriteLog& write_log() { return write_log_; }

  /// The id of whoever is using a device: its latest user, or else the device's own.
  [[nodiscard]] Result<std::string> PersonAt(std::string_view anonymous_id) const;

  /// The id that a device has until it finds a user.
  [[nodiscard]] std::string DeviceEntity(std::string_view anonymous_id) const;

  /// If the cache is full, evicts a quarter of it. Too slow for a request to call.
  void TrimCache();

  /// Not while anything reads.
  void ClearCache();

 private:
  void Cache(std::string_view id, const RowPtr& row);

  std::string name_;
  std::string space_;
  Store& store_;
  Evaluator evaluator_;
  RowPtr empty_row_;
  WriteLog write_log_;
  TextMap<RowPtr> cache_;
  std::atomic<int64_t> cached_bytes_ = 0;
  std::atomic<Micros> newest_sync_ = 0;
};

}  // namespace podium::serving
