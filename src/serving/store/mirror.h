#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "serving/store/delta.h"
#include "serving/store/layout.h"

namespace podium::serving {

/// What the hot path has added to one key.
struct HotPart {
  std::string bytes;
  size_t compacted_size = 0;
  std::vector<std::string> merged_devices;  ///< Whose events are now this user's.
  std::string merged_into;                  ///< The user of such a device.
};

/// Keeps one space equal to a table of the lake plus the hot parts. One thread at a time.
///
/// A record is always written whole, from the newest delta and the current hot parts. So if both
/// change together, no reader sees an event counted twice or not at all.
///
/// The table's version is removed before any record changes, and written last. After a failure the
/// mirror writes nothing until it is prepared again; if the version is then missing, it compares
/// every record. A store that cannot list its keys is emptied and filled again instead.
class Mirror {
 public:
  /// Gives the summary within a record from the lake.
  using SummaryOf = std::function<std::string_view(std::string_view)>;

  /// Says of each record whether it may be served.
  using Gate = std::function<std::vector<bool>(std::span<const std::string_view> keys,
                                               std::span<const Record> records)>;

  /// `store` outlives it.
  Mirror(Store& store, std::string space, SummaryOf summary_of)
      : store_(store), space_(std::move(space)), summary_of_(std::move(summary_of)) {}

  /// Leases the space for a table of this age, and gives the version that it holds, if any.
  /// If it `overrides`, the store's version counts for nothing, and every record is compared.
  [[nodiscard]] Result<std::string> Prepare(int64_t publish_version, bool overrides = false);

  /// It writes nothing until it is prepared again.
  void Suspend() { is_leased_ = false; }

  /// Its records are written by `Flush`, or by `Write` if that comes first.
  [[nodiscard]] Result<void> Begin(Delta delta);

  /// Writes a few of the records that are due. False once all have been.
  [[nodiscard]] Result<bool> Flush();

  /// The reference lasts until `ClearHotParts`.
  HotPart& Touch(const std::string& key);
  void ClearHotParts();

  /// Until `ClearHotParts`, a record that `gate` refuses is written without its hot part.
  void SetGate(Gate gate) { gate_ = std::move(gate); }

  /// Each key's record as it will be once all is written. Fails while that cannot be known.
  [[nodiscard]] Result<std::vector<Record>> Read(std::span<const std::string_view> keys);

  /// Leaves what has been touched to `Flush`.
  void DeferTouched() { due_.merge(std::exchange(touched_, {})); }

  /// Writes what has been touched since the last call.
  [[nodiscard]] Result<void> WriteTouched();

  /// Whether the store still has all that it was given.
  [[nodiscard]] bool IsIntact();

  /// The keys whose records may have changed since the last call; nothing if any may have.
  [[nodiscard]] std::optional<std::vector<std::string>> TakeWritten();

  [[nodiscard]] int64_t records_sent() const { return records_sent_; }

 private:
  struct Rewrite {
    Record stored;
    Record wanted;
  };

  [[nodiscard]] Result<void> UpdateKeyList(Delta& delta);
  [[nodiscard]] Result<std::vector<Rewrite>> Compose(std::span<const std::string_view> keys);
  void HoldBackRefused(std::span<const std::string_view> keys, std::span<Rewrite> rewrites) const;
  [[nodiscard]] Result<void> Write(const std::vector<std::string>& keys);
  [[nodiscard]] Result<void> Put(std::vector<Change> changes);
  [[nodiscard]] Result<void> UnmarkAndPut(std::vector<Change> changes);

  /// Passes a result on, and notes a failure.
  template <typename T>
  Result<T> Checked(Result<T> result) {
    is_leased_ &= result.has_value();
    return result;
  }

  Store& store_;
  std::string space_;
  SummaryOf summary_of_;
  Gate gate_;
  Lease lease_;
  bool is_leased_ = false;
  SyncStamp stamp_;
  bool is_stamped_ = false;  ///< Under this lease, and for `version_`.
  bool is_marked_ = false;   ///< The store says that it holds exactly `version_`.
  std::string version_;
  decltype(Delta::entries) unwritten_;
  std::unordered_map<std::string, HotPart> hot_;
  std::unordered_set<std::string> touched_;
  std::unordered_set<std::string> due_;  ///< Whose hot parts changed with the last delta.
  std::optional<std::unordered_set<std::string>> written_;  ///< For `TakeWritten`.
  int64_t records_sent_ = 0;
};

}  // namespace podium::serving
