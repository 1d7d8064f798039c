#pragma once

// Stitching fills in the user of an anonymous event with the owner of its device (owners.h), and
// adds `person_id`: the user's id as text or, without one, `anon:` and the device's id.

#include <string>
#include <string_view>
#include <vector>

#include "io/sql/relation.h"
#include "project/spec.h"

namespace podium::identity {

inline constexpr const char* kPerson = "person_id";
inline constexpr std::string_view kAnonymousPrefix = "anon:";

/// Beside a stitched user column: its value as the source sent it.
inline constexpr const char* kSentUser = "_sent_user_id";

/// The `person_id` of a device that has no user.
std::string AnonymousPerson(std::string_view device);

/// The reverse. A user's id is given back as it is.
std::string_view WithoutAnonymousPrefix(std::string_view person);

/// SQL for `person_id`. `user` is SQL for the stitched user, as text.
std::string PersonSql(std::string_view user, std::string_view device,
                      std::string_view prefix = kAnonymousPrefix);

/// Whether a later login can change the column.
bool IsStitched(const project::SilverSpec& table, std::string_view column);

/// The stored column that has `column` as it was sent.
std::string SentColumn(const project::SilverSpec& table, const std::string& column);

/// The key's columns in the stored table.
std::vector<std::string> StoredKey(const project::SilverSpec& table);

/// Rows with the user filled in, `kSentUser` and `person_id`. `from` is a FROM clause that has
/// them as `row_`, with the user as sent. `owner` is SQL over it, of the user's type.
sql::Relation Stitch(const project::IdentitySpec& spec, const std::string& from,
                     const std::string& owner);

}  // namespace podium::identity
