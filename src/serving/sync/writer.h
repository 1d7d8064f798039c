#pragma once

#include <atomic>
#include <map>

#include "io/http/metrics.h"
#include "serving/hot/follower.h"

namespace podium::serving {

/// Any thread may read them.
struct WriterCounts {
  std::atomic<int64_t> events_applied = 0;
  std::atomic<int64_t> events_deferred = 0;  ///< Left to the lake: no room, or a failure.
  std::atomic<int64_t> events_held = 0;
  std::atomic<int64_t> keys_held = 0;
  std::atomic<int64_t> records_synced = 0;
  http::Histogram delay;  ///< From `Accept` until the store has the event.
};

/// Everything that changes a store's values and links. One thread at a time.
class Writer {
 public:
  /// Both outlive it.
  Writer(Store& store, WriterCounts& counts) : store_(store), counts_(counts) {}

  /// Makes it at the first call. `shape` is that of the space's values; links have none.
  Mirror& MirrorOf(const std::string& space, const std::optional<features::Shape>& shape);

  /// Moves the lake's part and the hot part of every record in one step. `deltas` names each space
  /// that is still wanted, all prepared or suspended; one without a lease has none.
  [[nodiscard]] Result<void> Rebase(std::map<std::string, std::optional<Delta>> deltas,
                                    std::vector<LakeUpdate> updates, Micros now);

  /// Writes a few of the records that `Rebase` made due. False once all have been.
  [[nodiscard]] Result<bool> Flush();

  /// These two leave a failure of the store for `IsIntact` to find.
  void Take(const lake::TableName& source, std::span<const Arrival> arrivals, Micros now);
  void Tick(Micros now);

  [[nodiscard]] bool IsIntact();

 private:
  void WriteTouched();

  Store& store_;
  WriterCounts& counts_;
  std::map<std::string, Mirror> mirrors_;
  std::map<lake::TableName, HotBuffer> buffers_;
};

}  // namespace podium::serving
