#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/time.h"

namespace podium::identity {

/// One device's logins, and when each was known. It applies the rules of owners.h as of any time.
class Timeline {
 public:
  static constexpr int64_t kNobody = -1;
  static constexpr Micros kForever = INT64_MAX;

  struct Login {
    Micros time;
    Micros from;  ///< It is known at the times after this, which is `time` or later.
    int64_t user;
    Micros until = kForever;  ///< After this a correction has taken it back.
  };

  /// Whose an anonymous event is at the times after `from`, up to and including `until`.
  struct Ownership {
    int64_t user;
    Micros from;
    Micros until;
  };

  /// `logins` are in `kLoginOrder`.
  Timeline(std::span<const Login> logins, bool last_user_wins);

  /// Appends the owners, latest first, of an anonymous event at `time` that is known after `from`.
  /// They are right at each of `asked`, which is in order; owners at other times may be left out.
  /// With `also_earlier` they are right at every time up to the last of `asked`.
  void Attribute(Micros time, Micros from, std::span<const Micros> asked,
                 std::vector<Ownership>& owners, bool also_earlier = false) const;

 private:
  struct Entry : Login {
    size_t next_known_sooner;  ///< The first later entry with a lesser `from`, or the end.
    Micros soonest_from_here;  ///< The least `from` of this entry and all later ones.
  };

  /// These give the first login from `index` on that holds at `at`, and the last of all; null if
  /// there is none. They raise `since` to the `until` of those that they find taken back.
  [[nodiscard]] const Entry* NextHolding(size_t index, Micros at, Micros& since) const;
  [[nodiscard]] const Entry* LastHolding(Micros at, Micros& since) const;

  std::vector<Entry> entries_;
  bool last_user_wins_;
};

}  // namespace podium::identity
