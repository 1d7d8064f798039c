#pragma once

// What Podium keeps in a store.
//   values:GROUP:DEFINITION   an entity's record, by id
//   links:TABLE               a device's latest `Login`, by anonymous id
//   group:GROUP               at `kOnlyKey`, the shape whose values are served; and `kVersionKey`
//   rankings                  at `kOnlyKey`, the rankings that are served
//   owner                     at `kOnlyKey`, the lake that all of this came from
//   erasures                  at `kOnlyKey`, the last erasure that has reached every environment

#include <atomic>
#include <string>

#include "base/bytes.h"
#include "base/random.h"
#include "base/time.h"
#include "serving/store/store.h"

namespace podium::serving {

inline std::string ValuesSpace(const std::string& group, const std::string& definition) {
  return "values:" + group + ":" + definition;
}
inline std::string LinksSpace(const std::string& table) { return "links:" + table; }
inline std::string GroupSpace(const std::string& group) { return "group:" + group; }
inline constexpr const char* kRankingsSpace = "rankings";
inline constexpr const char* kOwnerSpace = "owner";
inline constexpr const char* kErasuresSpace = "erasures";

/// Of a group: a text that changes whenever a sync brings it other values.
inline constexpr std::string_view kVersionKey = "version";

/// Not UTF-8, so no id is spelled like it. Among values and links, it holds the version of the
/// lake's table, at times when the records are exactly that table's.
inline constexpr std::string_view kOnlyKey = "\xff";

/// Among values and links: the `SyncStamp`, which is there once they have been filled.
inline constexpr std::string_view kFilledKey = "\xfe";

/// Among them too, in a store that cannot list its keys: those that the lake has.
inline constexpr std::string_view kKeyListKey = "\xfe\xfe";

/// The most records in one write. New events wait while they are written.
inline constexpr size_t kRecordsAtOnce = 256;

/// Past this many written keys, whoever follows a space reads all of it again.
inline constexpr size_t kMostLoggedWrites = 100'000;

inline bool IsReserved(std::string_view key) {
  return key.starts_with(kOnlyKey) || key.starts_with(kFilledKey);
}

/// Writes a space's few records at once, whoever has leased it.
inline Result<void> PutWhole(Store& store, const std::string& space, std::vector<Change> records) {
  const Lease lease{.writer = RandomUuid(), .overrides = true};
  PODIUM_TRY(store.Acquire(space, lease));
  return store.Put(space, lease, std::move(records));
}

/// Written at the end of each sync. By it a reader knows a store that has gone back to a snapshot,
/// whose records may be those of people who have been forgotten since.
struct SyncStamp {
  Micros at = 0;      ///< By the machine's clock.
  int64_t epoch = 0;  ///< The store's.

  static SyncStamp Of(const Record& record) {
    // Release 0.1.0 wrote only this word.
    if (record == nullptr || *record == "yes") return {};
    ByteReader in(*record);
    return {static_cast<Micros>(in.Varint()), static_cast<int64_t>(in.Varint())};
  }

  [[nodiscard]] std::string Encode() const {
    std::string record;
    AppendVarint(record, at);
    AppendVarint(record, epoch);
    return record;
  }
};

/// Like `Store::Get`, but kNotFound for a space that is missing or still being filled, or was last
/// synced before the store restarted or before `newest_sync`, which this keeps up to date.
inline Result<std::vector<Record>> GetIfFilled(Store& store, const std::string& space,
                                               std::span<const std::string_view> ids,
                                               std::atomic<Micros>* newest_sync = nullptr) {
  const Micros seen = newest_sync != nullptr ? newest_sync->load() : 0;
  std::vector<std::string_view> keys;
  keys.reserve(ids.size() + 1);
  keys.append_range(ids);
  keys.push_back(kFilledKey);
  std::vector<Record> records = PODIUM_TRY(store.Get(space, keys, nullptr));
  if (records.back() == nullptr) return NoSuchSpace(space);
  const SyncStamp stamp = SyncStamp::Of(records.back());
  if (stamp.epoch != 0 && store.epoch() != 0 && stamp.epoch != store.epoch()) {
    return Fail(Code::kNotFound, store.traits().name + " has restarted, and may have lost writes",
                "`podium serve` or `podium run` mends it; if it keeps every write, add "
                "`restarts=trusted` to the URL in `online`");
  }
  if (stamp.at < seen) {
    return Fail(Code::kNotFound, store.traits().name + " has gone back to an earlier state",
                "`podium serve` or `podium run` mends it");
  }
  if (newest_sync != nullptr && stamp.at > seen) *newest_sync = stamp.at;
  records.pop_back();
  return records;
}

/// One layer of a record of links.
struct Login {
  std::string_view user;
  Micros time = INT64_MIN;
  Micros shared_until = INT64_MIN;  ///< The time of the device's last login by anyone else.

  /// A user's id is UTF-8, so it never holds this.
  static constexpr char kSeparator = '\xff';

  static Login Of(std::string_view bytes) {
    const size_t end = bytes.find(kSeparator);
    if (end == std::string_view::npos) return {bytes};
    ByteReader times(bytes.substr(end + 1));
    Login login{bytes.substr(0, end), static_cast<Micros>(times.Varint())};
    if (!times.rest().empty()) login.shared_until = static_cast<Micros>(times.Varint());
    return login;
  }

  [[nodiscard]] std::string Encode() const {
    std::string bytes(user);
    AppendVarint(bytes += kSeparator, time);
    if (shared_until != INT64_MIN) AppendVarint(bytes, shared_until);
    return bytes;
  }
};

/// A record of values or links. Both parts are in one record, so that they change together when
/// the lake takes events over from the hot path.
struct Layers {
  std::string_view lake;   ///< Empty if the lake has nothing.
  bool is_hidden = false;  ///< The entity is a device that has since found its user.
  std::string_view hot;    ///< Further terms, or the latest login that the lake lacks.

  static Layers Of(const Record& record) {
    if (record == nullptr) return {};
    ByteReader in(*record);
    return {in.Sized(), in.Varint() != 0, in.rest()};
  }

  /// Null if there is nothing to keep.
  [[nodiscard]] Record ToRecord() const {
    if (lake.empty() && hot.empty()) return nullptr;
    std::string record;
    AppendSized(record, lake);
    AppendVarint(record, is_hidden ? 1 : 0);
    record += hot;
    return std::make_shared<const std::string>(std::move(record));
  }

  /// Of a record of links. Only the lake can order its login and another of the same instant.
  [[nodiscard]] Login LatestLogin() const {
    const Login stored = Login::Of(lake);
    const Login recent = Login::Of(hot);
    if (recent.time <= stored.time) return stored;
    return {recent.user, recent.time,
            recent.user == stored.user ? stored.shared_until : stored.time};
  }
};

}  // namespace podium::serving
