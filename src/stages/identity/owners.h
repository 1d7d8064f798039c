#pragma once

// Who owns a device, and so its anonymous events. With its logins in `kLoginOrder`:
//
// - Under the rule `next`, an event belongs to the user of the first login at or after its time.
//   If there is none, it belongs to the user of the last login.
// - Under the rule `last`, every event belongs to the user of the last login.
//
// This file applies that in SQL, to the logins known now. timeline.h applies it in C++, to those
// known at any earlier time. A unit test holds both to the words above.

#include <algorithm>
#include <string>

#include "base/time.h"
#include "io/sql/relation.h"
#include "project/spec.h"

namespace podium::identity {

/// A query of (anonymous_id, user_id, _from, _until): the user owns the device's events from
/// `_from` up to but not including `_until`, in microseconds. A device's spans cover all time.
std::string OwnerSpans(const project::IdentitySpec& spec, const std::string& logins);

/// The same, without a sort, for links of devices that have had only one user.
std::string SoleOwnerSpans(const std::string& links);

/// A query of each device's last login, as (anonymous_id, user_id, seen). Its user owns the
/// device's next event under either rule.
std::string LastLogins(const std::string& logins);

/// The same from the rows of `identity.NAME`, with `shared_until`: the time of the last login by
/// anyone else, or null. Where that equals `seen`, only `LastLogins` can tell the user.
std::string LastLoginsOfLinks(const sql::Relation& links);

/// Whether an event is its device's last user's under either rule: it is if the event and that
/// user's `last_login` both follow everyone else's logins.
constexpr bool IsLastUsers(Micros event, Micros last_login, Micros shared_until) {
  return shared_until < std::min(event, last_login);
}

}  // namespace podium::identity
