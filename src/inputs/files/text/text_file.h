#pragma once

#include <boost/core/noinit_adaptor.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "inputs/files/content.h"
#include "inputs/files/limits.h"
#include "inputs/files/reader.h"
#include "inputs/files/text/encoding.h"

namespace podium::files {

/// A window that slides over a file's text.
class TextBuffer {
 public:
  TextBuffer(std::unique_ptr<ByteStream> stream, Encoding encoding, size_t step_bytes);

  /// Read, and not yet consumed. Views of it last until `Fill`.
  [[nodiscard]] std::string_view text() const { return text_; }
  void Consume(size_t count) { text_.remove_prefix(count); }

  /// Whether `text()` reaches the end of the file.
  [[nodiscard]] bool at_end() const { return at_end_; }

  /// Whether `text()` is longer than any record, with its line break, may be.
  [[nodiscard]] bool is_full() const { return text_.size() >= kCapacity; }

  /// Extends `text()`, at least doubling it so that scanning it afresh stays linear, or sets
  /// `at_end()`. If it is full, fails for the record at `position`.
  [[nodiscard]] Result<void> Fill(int64_t position);

  /// Resets `record` to hold `piece`, which came from `text()`. If that is not valid in the file's
  /// encoding, the record gets a problem and keeps its bytes. The views last until the next call.
  void MakeRecord(std::string_view piece, bool open, Record& record);

  [[nodiscard]] int64_t stored_bytes_read() const { return stream_->stored_bytes_read(); }

 private:
  static constexpr size_t kCapacity = kMaxRecordBytes + 2;

  std::unique_ptr<ByteStream> stream_;
  Encoding encoding_;
  size_t step_bytes_;
  std::vector<char, boost::noinit_adaptor<std::allocator<char>>> storage_;
  std::string_view text_;
  bool at_end_ = false;
  std::string problem_;
  std::string readable_;
  std::string original_;
};

/// A file of text, which can be read any number of times. The text has no byte order mark and is
/// transcoded unless it is UTF-8; `MakeRecord` checks it.
struct TextFile {
  static Result<TextFile> Inspect(const std::string& path, Encoding encoding, size_t buffer_bytes,
                                  Digester* digester);

  /// Starts after `offset` bytes of the sample.
  [[nodiscard]] Result<TextBuffer> Open(size_t offset = 0) const;

  [[nodiscard]] bool sample_is_whole() const { return sample.size() < kSampleBytes; }

  std::string path;
  size_t buffer_bytes = 0;
  Digester* digester = nullptr;  ///< Is given the content as far as it is read, unless null.
  Encoding encoding;
  std::string sample;  ///< The start of the text.
};

}  // namespace podium::files
