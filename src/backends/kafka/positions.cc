#include "backends/kafka/positions.h"

#include <algorithm>

#include "base/text.h"

namespace podium::kafka {
namespace {

bool IsKafkas(const streams::Positions::value_type& entry) {
  return entry.first.starts_with("kafka/");
}

}  // namespace

Offsets OffsetsIn(const streams::Positions& positions) {
  Offsets offsets;
  for (const auto& entry : positions) {
    if (IsKafkas(entry)) offsets[entry.first] = entry.second.ToOffset();
  }
  return offsets;
}

void StoreOffsets(const Offsets& offsets, streams::Positions& positions) {
  std::erase_if(positions, IsKafkas);
  for (const auto& [name, offset] : offsets) positions[name] = streams::Cursor::AtOffset(offset);
}

std::string StreamSuffix(const std::string& topic, const std::string& id, Offsets& offsets) {
  const std::string prefix = Format("kafka/{}/", topic);
  const std::string as_first = Format("{}@{}", prefix, id);
  if (id.empty() || offsets.contains(as_first)) return "";
  // Offsets that were recovered from rows lack the first topic's id, but may have a later one's.
  const bool knows_an_id = std::ranges::any_of(offsets, [&](const auto& entry) {
    return entry.first.starts_with(prefix) && entry.first.contains('@');
  });
  if (knows_an_id) return "@" + id;
  offsets[as_first] = 0;
  return "";
}

}  // namespace podium::kafka
