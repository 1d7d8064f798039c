#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace podium::streams {

/// A stream and an offset always name the same record.
struct Record {
  std::string_view stream;  ///< `http/ID`, or one that kafka_streams.h names.
  int64_t offset = 0;
  std::string_view data;     ///< Any bytes at all.
  std::string_view problem;  ///< Why it cannot be a row, if that is known already.
  std::optional<Micros> received_at;
};

/// By stream, the offset of the next record to read.
using Offsets = std::map<std::string, int64_t>;

/// Gives the records that a source holds past some offsets, in order, in bounded memory.
/// One thread at a time.
class Reader {
 public:
  virtual ~Reader() = default;

  /// False at the end. The record lasts until the next call. After an error, the records given so
  /// far still count, and the rest stay in the source.
  [[nodiscard]] virtual Result<bool> Next(Record& record) = 0;
};

/// How far a reader has got, and what a person should know of it.
struct Reading {
  Offsets next;
  std::vector<std::string> notes;
  std::vector<Error> losses;  ///< Records that the source no longer has.
};

}  // namespace podium::streams
