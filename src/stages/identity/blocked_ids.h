#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "base/text.h"

namespace podium::identity {

/// Whether an id counts as null: it is one of `blocked`, in any case and with or without quotes.
inline bool IsBlockedId(std::string_view id, std::span<const std::string> blocked) {
  id = Trim(id);
  while (id.size() >= 2 && (id.front() == '"' || id.front() == '\'') && id.back() == id.front()) {
    id = Trim(id.substr(1, id.size() - 2));
  }
  return std::ranges::any_of(blocked, [&](const std::string& other) {
    return other.size() == id.size() && EqualsIgnoringCase(other, id);
  });
}

}  // namespace podium::identity
