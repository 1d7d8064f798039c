#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "inputs/streams/cursor.h"

namespace podium::streams {

struct Record {
  std::string_view stream;   ///< An ordered part of a source, such as `http/ID` or a partition.
  int64_t offset = 0;        ///< Its number in the stream, which bronze shows as `_offset`.
  Cursor cursor;             ///< The position just after it.
  std::string_view data;     ///< Any bytes at all.
  std::string_view problem;  ///< Why it cannot be a row, if that is known already.
  std::optional<Micros> received_at;
  /// Set if it may have been read before under another cursor, as from a mirror: how the names of
  /// those streams start. Bronze then passes over it if they gave an equal record.
  std::string_view may_repeat;
};

/// Hears of records in their stream's order. They last for the call.
using Listener = std::function<void(std::span<const Record>)>;

/// How far a reader has got, and what a person should know of it.
struct Reading {
  Positions next;  ///< Up to date once the reader has ended or failed.
  std::vector<std::string> notes;
  std::vector<Error> losses;  ///< Records that the source no longer has.
};

/// Gives the records that a source holds past some positions, in order, in bounded memory.
/// One thread at a time.
class Reader {
 public:
  virtual ~Reader() = default;

  /// False at the end. The record lasts until the next call. After an error, the records given so
  /// far still count, and the rest stay in the source.
  [[nodiscard]] virtual Result<bool> Next(Record& record) = 0;

  /// The lake has committed what was read, so the source may let go of it. After a crash this call
  /// is missed, and the next reader starts past records that the source still holds.
  [[nodiscard]] virtual Result<void> Acknowledge() { return {}; }
};

}  // namespace podium::streams
