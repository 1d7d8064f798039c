#pragma once

// A table's versions, mirrored in the space "s".

#include <map>
#include <string>

#include "serving/store/layout.h"
#include "serving/store/mirror.h"
#include "support/expect.h"

namespace podium::serving {

using Contents = std::map<std::string, std::string>;

/// Versions 0 and 2 agree, so a delta between them is empty.
inline Contents Version(int number) {
  Contents contents;
  for (int key = number % 2; key < 700; ++key)
    contents[std::to_string(key)] = std::to_string(number % 2);
  return contents;
}

inline Result<void> SyncTo(Store& store, int number) {
  Mirror mirror(store, "s", [](std::string_view record) { return record; });
  const std::string held = PODIUM_TRY(mirror.Prepare(number));
  const Contents before = held.empty() ? Contents() : Version(std::stoi(held));
  Delta delta{.version = std::to_string(number), .is_whole = held.empty()};
  for (const auto& [key, value] : before) delta.entries[key];
  for (const auto& [key, value] : Version(number)) {
    delta.entries[key] = value;
    if (before.contains(key) && before.at(key) == value) delta.entries.erase(key);
  }
  PODIUM_TRY(mirror.Begin(std::move(delta)));
  while (PODIUM_TRY(mirror.Flush())) {
  }
  return {};
}

inline Contents ContentsOf(Store& store) {
  Contents held;
  for (const std::string& key : testing::Must(store.Keys("s"))) {
    if (!IsReserved(key)) held[key] = Layers::Of(testing::Must(store.GetOne("s", key))).lake;
  }
  return held;
}

}  // namespace podium::serving
