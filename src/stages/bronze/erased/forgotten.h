#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/decimal.h"
#include "base/result.h"
#include "stages/bronze/erased/id_words.h"
#include "tables/lake/lake.h"

namespace podium::bronze {

/// How surely a record is of someone who was erased.
enum class Claim : int8_t {
  kNone,
  kNextUser,  ///< It is another user's, and shows that one of their devices has passed on.
  kForNow,    ///< Theirs until another user is seen on its device.
  kForGood,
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
  };

  using WordTest = std::function<bool(const Word&)>;

  static lake::TableName Name() { return {"meta", "forgotten"}; }

  /// An empty set, with a new salt.
  Forgotten();

  /// Empty if the lake has no such table.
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
  /// for a day more unless it passes on.
  [[nodiscard]] Claim ClaimOn(std::string_view device, std::optional<Micros> time) const;

  /// Whether a searchable id of this kind is a whole word of `text`, for which `counts` holds.
  [[nodiscard]] bool IsMentionedIn(std::string_view text, Kind kind, const WordTest& counts) const;

  /// Likewise for a distinctive user id.
  [[nodiscard]] bool IsMentionedIn(std::string_view text) const;

  /// Likewise anywhere in `bytes`, which have no words.
  [[nodiscard]] bool IsEmbeddedIn(std::string_view bytes) const;

  /// A searchable value has its length stored too.
  void Add(Kind kind, std::string_view value, bool is_searchable = false);
  void AddDevice(std::string_view device, Micros last_seen);
  void PassOn(std::string_view device);

  /// Commits what was added. With `begins_erasure` it also sets `kUnfinishedProperty`.
  [[nodiscard]] Result<void> Save(lake::Lake& lake, bool begins_erasure);

  /// A table property, there until every trace is gone.
  static constexpr const char* kUnfinishedProperty = "podium.erasure-unfinished";

 private:
  using Digest = Int128;

  struct Entry {
    Kind kind;
    Digest hash;
    size_t length = 0;  ///< 0 unless searchable.
    std::optional<Micros> last_seen;
  };

  [[nodiscard]] Digest Hash(Kind kind, std::string_view value) const;
  [[nodiscard]] std::optional<Micros> LastSeen(std::string_view device) const;
  [[nodiscard]] std::string Tenure(std::string_view device) const;
  bool Insert(const Entry& entry);

  std::string salt_;
  boost::unordered_flat_set<Digest> hashes_;
  boost::unordered_flat_set<Digest> searchable_;
  std::map<Digest, Micros> last_seen_;  ///< By device. Release 0.1.0 stored none.
  std::set<Kind> kinds_;
  std::set<size_t> lengths_;
  std::vector<Entry> added_;
};

}  // namespace podium::bronze
