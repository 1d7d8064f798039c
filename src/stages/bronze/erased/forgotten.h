#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/decimal.h"
#include "base/result.h"
#include "stages/bronze/erased/id_words.h"
#include "tables/lake/lake.h"

namespace podium::bronze {

/// How surely a record is of someone who was erased.
enum class Claim : int8_t {
  kNone,
  kUnclear,      ///< It cannot be parsed, and has one of their ids where its user may be.
  kNextUser,     ///< It is another user's, and shows that one of their devices has passed on.
  kProvisional,  ///< Theirs until another user is seen on its device.
  kFinal,
};

/// `meta.forgotten`: all that stays of the people who were erased, as salted SHA-256 hashes.
/// Its const methods are thread-safe.
class Forgotten {
 public:
  enum class Kind : char {
    kUser = 'u',
    kDevice = 'd',
    kPassedOn = 'p',        ///< A device that another user has been seen on since.
    kAnonymousEvent = 'a',  ///< A source and a device, with an event id or a time.
    kEvent = 'e',           ///< A source and an event id, as release 0.1.0 stored them.
    kRecord = 'r',
    kUnclear = '?',   ///< A record that may be theirs or another's.
    kKept = 'k',      ///< Such a record, once `--unclear keep` has settled it.
    kKeptUser = 'K',  ///< A user who was erased with that choice.
  };

  using Digest = Int128;

  /// When they used a device. Release 0.1.0 stored neither time.
  struct DeviceUse {
    Micros last_seen = 0;
    Micros visit_end = 0;  ///< How long their last visit may have gone on.
    Digest user = 0;       ///< As a `kKeptUser`, which ends that visit with their last event.
  };

  static lake::TableName Name() { return {"meta", "forgotten"}; }

  /// Empty, with a new salt, if the lake has no such table.
  static Result<std::shared_ptr<Forgotten>> Load(lake::Lake& lake);

  /// Its hashes, for a cluster's task.
  [[nodiscard]] std::string ToBytes() const;
  static std::shared_ptr<Forgotten> FromBytes(std::string_view bytes);

  [[nodiscard]] bool empty() const { return hashes_.empty(); }
  [[nodiscard]] bool HasAny(Kind kind) const { return kinds_.contains(kind); }
  [[nodiscard]] bool Has(Kind kind, std::string_view value) const;

  /// Also takes `4217.0` for `4217`.
  [[nodiscard]] bool HasUser(std::string_view id) const;

  /// Whether the device was theirs alone, and has not passed on.
  [[nodiscard]] bool HoldsDevice(std::string_view device) const;

  /// For an anonymous event. A device is theirs up to the last time that they were seen on it, and
  /// to the end of that visit unless it passes on.
  [[nodiscard]] Claim ClaimOn(std::string_view device, std::optional<Micros> time) const;

  /// Whether a searchable id of this kind is a whole word of `text`, for which `counts` holds.
  [[nodiscard]] bool IsMentionedIn(std::string_view text, Kind kind, const WordTest& counts) const;

  /// Whether a distinctive user id is any part of `bytes`, which need not mark where words end.
  [[nodiscard]] bool IsEmbeddedIn(std::string_view bytes) const;

  /// A record can be in doubt again once it was kept, for another person's sake.
  [[nodiscard]] bool IsInDoubt(std::string_view record) const;
  [[nodiscard]] bool IsKept(std::string_view record) const;
  void Doubt(std::string_view record);
  void Keep(std::string_view record);

  /// A searchable value has its length stored too.
  void Add(Kind kind, std::string_view value, bool is_searchable = false);
  void AddDevice(std::string_view device, std::string_view user, DeviceUse use);
  void PassOn(std::string_view device);

  /// Commits what was added. With `begins_erasure` it also sets `kUnfinishedProperty`.
  [[nodiscard]] Result<void> Save(lake::Lake& lake, bool begins_erasure);

  /// A table property, there until every trace is gone.
  static constexpr const char* kUnfinishedProperty = "podium.erasure-unfinished";

 private:
  [[nodiscard]] Digest Hash(Kind kind, std::string_view value) const;
  [[nodiscard]] std::string TenureKey(std::string_view device) const;
  [[nodiscard]] std::string DoubtKey(std::string_view record) const;
  /// Says whether anything was new. `length` is 0 unless the value is searchable.
  bool Insert(Kind kind, Digest hash, size_t length, std::optional<DeviceUse> use);
  void Stage(Kind kind, Digest hash, size_t length, std::optional<DeviceUse> use);

  std::string salt_;
  boost::unordered_flat_set<Digest> hashes_;
  boost::unordered_flat_set<Digest> searchable_;
  std::map<Digest, DeviceUse> device_uses_;
  std::set<Kind> kinds_;
  std::set<size_t> lengths_;
  std::string unsaved_;  ///< A line for each row, with spaces between its values.
};

}  // namespace podium::bronze
