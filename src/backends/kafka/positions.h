#pragma once

// A topic that is deleted and made anew keeps its name, and counts its offsets from 0 again. Only
// its id tells, so the id decides which stream a record belongs to:
//
//   kafka/TOPIC/PARTITION      the first topic of that name that was met
//   kafka/TOPIC/PARTITION@ID   any later one
//
// Among the offsets, `kafka/TOPIC/@ID` is no stream: it records which the first was.
//
// Some brokers give no id. For those, `kafka/TOPIC/PARTITION#time` holds the timestamp of the last
// record that was read, which the record at that offset in another topic is unlikely to have.

#include <cstdint>
#include <map>
#include <string>

#include "inputs/streams/cursor.h"

namespace podium::kafka {

/// Kafka's entries among a table's positions, which are all numbers.
using Offsets = std::map<std::string, int64_t>;

Offsets OffsetsIn(const streams::Positions& positions);

/// Replaces Kafka's entries.
void StoreOffsets(const Offsets& offsets, streams::Positions& positions);

/// What follows the partition in the names of a topic's streams. A first topic is recorded in
/// `offsets`. `id` is empty for brokers that give none.
std::string StreamSuffix(const std::string& topic, const std::string& id, Offsets& offsets);

inline std::string LastTimeKey(const std::string& stream) { return stream + "#time"; }

}  // namespace podium::kafka
