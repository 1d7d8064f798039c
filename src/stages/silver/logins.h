#pragma once

// A login is an event that carries both an anonymous id and a user id. These give queries of
// logins, as (anonymous_id, user_id, seen, tie).

#include <string>

#include "project/spec.h"

namespace podium::silver {

/// The order of one device's logins: by time, then by the event's key. The last is its latest
/// user's.
inline constexpr const char* kLoginOrder = "seen, tie, user_id";

/// SQL for `tie`, over a row that `prefix` qualifies. `user` is its column of the user as sent.
std::string LoginTie(const project::SilverSpec& spec, const std::string& user,
                     const std::string& prefix = "");

/// Among kept rows, whose column of the user as sent is `user`.
std::string Logins(const project::SilverSpec& spec, const std::string& rows,
                   const std::string& user);

/// Among rows that `where` filtered out, as `state.NAME` holds them.
std::string FilteredLogins(const project::SilverSpec& spec, const std::string& rows);

}  // namespace podium::silver
