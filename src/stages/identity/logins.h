#pragma once

// A login is an event that carries both an anonymous id and a user id. It counts even if `where`
// filters the event out. A query of logins has the columns (anonymous_id, user_id, seen, tie).

#include <string>

#include "io/sql/relation.h"
#include "project/spec.h"

namespace podium::identity {

/// The order of one device's logins: by time, then by the event's key, then by the user's id in
/// its own type. The last is its latest user's.
inline constexpr const char* kLoginOrder = "seen, tie, user_id";

/// SQL for whether a row is a login. Here and below, `user` is its column of the user as sent, and
/// `prefix` qualifies its columns.
std::string IsLogin(const project::SilverSpec& spec, const std::string& user,
                    const std::string& prefix = "");

/// SQL for `tie`.
std::string LoginTie(const project::SilverSpec& spec, const std::string& user,
                     const std::string& prefix = "");

/// SQL for bytes that sort as `kLoginOrder` does.
std::string LoginSortKey(const project::SilverSpec& spec, const std::string& user,
                         const std::string& time);

/// The logins among rows that have a time.
std::string Logins(const project::SilverSpec& spec, const sql::Relation& rows,
                   const std::string& user);

/// Among rows that `where` may have filtered out, and so may lack a time: `_received_at` stands in.
/// Their user is as sent.
std::string FilteredLogins(const project::SilverSpec& spec, const sql::Relation& rows);

/// The rows of `identity.NAME` for a query of logins: one for each device and user, as
/// (anonymous_id, user_id, first_seen, last_seen).
std::string Links(const std::string& logins);

}  // namespace podium::identity
