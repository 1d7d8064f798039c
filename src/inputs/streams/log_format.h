#pragma once

// The bytes of a log file. docs/streams.md describes them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "inputs/streams/record.h"

namespace podium::streams {

inline constexpr std::string_view kLogStreamPrefix = "http/";

/// The records of one request, which the log keeps all or none of.
struct Batch {
  struct Entry {
    std::string data;
    std::string problem;
  };

  Micros received_at = 0;
  std::vector<Entry> entries;
};

inline Record LogRecord(std::string_view stream, int64_t offset, std::string_view data,
                        std::string_view problem, std::optional<Micros> received_at) {
  return {stream, offset, Cursor::AtOffset(offset + 1), data, problem, received_at};
}

struct LogFileName {
  std::string stream;
  int64_t first_offset = 0;

  /// Names sort in the order in which the files were written.
  [[nodiscard]] std::string ToString() const;
  static std::optional<LogFileName> Parse(std::string_view name);
};

void AppendFileHeader(std::string& out);

/// kUnsupported if a newer Podium wrote the file. Skips the header, which may be torn.
Result<void> TakeFileHeader(std::string_view& bytes);

/// A receipt follows the header, and says that the records before `end_offset` were acknowledged.
/// The writer replaces it after each sync, and does not sync it: it may be old, but never ahead.
inline constexpr int64_t kReceiptAt = 16;
void AppendReceipt(std::string& out, std::string_view stream, int64_t end_offset);

/// Its `end_offset`. It is 0, and nothing is taken, if the receipt is missing or damaged.
int64_t TakeReceipt(std::string_view& bytes, std::string_view stream);

/// A batch with no entries marks the end of a file that was closed in good order.
void AppendFrame(std::string& out, std::string_view stream, int64_t first_offset,
                 const Batch& batch);

struct Frame {
  std::string_view skipped;  ///< What came before it and is no frame.
  int64_t first_offset = 0;
  std::vector<Record> records;
};

/// Takes the next frame whose checksum is right, and all before it. Takes nothing if there is none.
std::optional<Frame> TakeFrame(std::string_view& bytes, std::string_view stream);

/// Whether `tail`, in which `TakeFrame` finds nothing, is only the start of a frame or too short
/// for a record. Otherwise it is damage, to records that may have been acknowledged.
bool IsCutShort(std::string_view tail, std::string_view stream);

}  // namespace podium::streams
