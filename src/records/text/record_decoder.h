#pragma once

#include <string>
#include <string_view>

#include "records/reader.h"
#include "records/text/encoding.h"

namespace podium::records {

/// Makes each record of a text file valid UTF-8.
///
/// Where nothing names the encoding, a record that is valid UTF-8 is taken as such. Any other is
/// Windows-1252 if it reads as Western text, unless the file's first accented record was UTF-8.
/// No decision looks ahead, so a file that grows keeps the records that it had.
class RecordDecoder {
 public:
  /// `sample` is the start of the file; it only decides `name()`.
  RecordDecoder(const Encoding& encoding, std::string_view sample);

  /// Resets `record` to hold `text`: sets `data`, `written` and `open`, and for bad bytes
  /// `lost_bytes`, `problem` and `cut_short`. The views last until the next call.
  void Decode(std::string_view text, bool open, Record& record);

  /// The encoding of the file's start.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  enum class Verdict { kUndecided, kUtf8Text, kWindows1252Text };

  [[nodiscard]] bool TryWindows1252(std::string_view text, bool open);
  void RepairUtf8(Record& record);
  void RepairTranscoded(Record& record);

  bool transcoded_;
  std::string name_;
  Verdict verdict_;
  std::string decoded_;
  std::string original_;
  std::string problem_;
};

}  // namespace podium::records
