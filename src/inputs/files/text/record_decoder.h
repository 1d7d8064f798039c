#pragma once

#include <string>
#include <string_view>

#include "inputs/files/reader.h"
#include "inputs/files/text/encoding.h"

namespace podium::files {

/// Makes a record of a piece of a `TextFile`'s text. One that is not valid in the file's encoding
/// gets a problem, and keeps its bytes.
class RecordDecoder {
 public:
  explicit RecordDecoder(Encoding encoding);

  /// Resets `record` to hold `text`: sets `data`, `written` and `open`, and for bad bytes
  /// `lost_bytes`, `problem` and `cut_short`. The views last until the next call.
  void Decode(std::string_view text, bool open, Record& record);

  [[nodiscard]] const std::string& name() const { return encoding_.name; }

 private:
  Encoding encoding_;
  std::string problem_;
  std::string readable_;
  std::string original_;
};

}  // namespace podium::files
