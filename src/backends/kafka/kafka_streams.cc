#include "backends/kafka/kafka_streams.h"

#include <algorithm>

#include "base/text.h"

namespace podium::streams {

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

}  // namespace podium::streams
