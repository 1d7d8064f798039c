#include <algorithm>

#include "base/text.h"
#include "inputs/files/dialect_text.h"
#include "inputs/files/json/json_cursor.h"
#include "inputs/files/json/json_readers.h"
#include "inputs/files/text/record_decoder.h"

namespace podium::files {
namespace {

constexpr size_t kMaxSuggestedKeys = 8;

/// The cursor is inside `depth_` objects along `path_`, and perhaps inside the array of records.
class JsonDocumentReader : public Reader {
 public:
  JsonDocumentReader(TextBuffer buffer, const TextFile& file, const ReadOptions& options)
      : cursor_(std::move(buffer)),
        decoder_(file.encoding),
        dialect_(SettingsDialect("json", options)) {
    if (!options.records_at.empty()) path_ = Split(options.records_at, ".");
    AppendEncodingWord(dialect_, decoder_.name());
  }

  Result<bool> Next(Record& record) override {
    while (true) {
      const std::optional<char> next = PODIUM_TRY(cursor_.Peek(","));
      if (!next) return in_array_ || depth_ > 0 ? Result<bool>(NeverCloses()) : false;
      if (in_array_) {
        if (*next != ']') return Emit(record);
        cursor_.SkipCharacter();
        in_array_ = false;
      } else if (depth_ > 0) {
        PODIUM_TRY(*next == '}' ? LeaveObject() : VisitMember());
      } else if (*next == '[') {
        if (!path_.empty()) return NoRecordsAtPath();
        Enter(*next);
      } else if (*next == '{' && !path_.empty()) {
        found_ = false;
        Enter(*next);
      } else {
        return Emit(record);
      }
    }
  }

  [[nodiscard]] const std::string& dialect() const override { return dialect_; }
  [[nodiscard]] int64_t bytes_read() const override { return cursor_.stored_bytes_read(); }

 private:
  Result<bool> Emit(Record& record) {
    position_ = std::max(position_ + 1, cursor_.line());
    const JsonCursor::Value value = PODIUM_TRY(cursor_.TakeValue(!in_array_));
    if (in_array_ && value.open) return NeverCloses();
    decoder_.Decode(value.text, value.open, record);
    record.position = position_;
    if (value.unclosed) record.cut_short = true;
    if (in_array_) record.written = {};
    return true;
  }

  void Enter(char bracket) {
    if (depth_ == 0) opening_line_ = cursor_.line();
    cursor_.SkipCharacter();
    if (bracket == '[') {
      in_array_ = true;
    } else {
      ++depth_;
      keys_.clear();
    }
  }

  Result<void> LeaveObject() {
    cursor_.SkipCharacter();
    --depth_;
    if (depth_ == 0 && !found_) return NoRecordsAtPath();
    return {};
  }

  Result<void> VisitMember() {
    const std::string_view key = PODIUM_TRY(cursor_.TakeValue(false)).text;
    const bool on_path = key == Format("\"{}\"", path_[depth_ - 1]);
    if (keys_.size() < kMaxSuggestedKeys) {
      Record decoded;
      decoder_.Decode(key, false, decoded);
      keys_.push_back(Abbreviate(decoded.data, 40));
    }
    const std::optional<char> next = PODIUM_TRY(cursor_.Peek(":"));
    if (!next) return NeverCloses();
    const bool at_records = on_path && depth_ == path_.size();
    if (at_records && (*next == '[' || *next == 'n')) found_ = true;
    if (!on_path || *next != (at_records ? '[' : '{')) return cursor_.SkipValue();
    Enter(*next);
    return {};
  }

  [[nodiscard]] std::unexpected<Error> NeverCloses() const {
    return Fail(Code::kBadInput,
                Format("the JSON {} that opens at line {} never closes",
                       path_.empty() ? "array" : "document", opening_line_),
                "if the file is still being written, run again later; otherwise look for a "
                "missing bracket or quote");
  }

  [[nodiscard]] std::unexpected<Error> NoRecordsAtPath() const {
    return Fail(Code::kBadInput,
                Format("the JSON document that reaches line {} has no array at `{}`",
                       cursor_.line(), Join(path_, ".")),
                keys_.empty()
                    ? "correct or remove `records_at`"
                    : Format("correct `records_at`; the keys there include {}", Join(keys_, ", ")));
  }

  JsonCursor cursor_;
  RecordDecoder decoder_;
  std::string dialect_;
  std::vector<std::string> path_;
  std::vector<std::string> keys_;  ///< Of the innermost object so far, for the hint.
  size_t depth_ = 0;
  bool in_array_ = false;
  bool found_ = false;
  int64_t opening_line_ = 0;
  int64_t position_ = 0;
};

}  // namespace

Result<std::unique_ptr<Reader>> OpenJsonDocument(const TextFile& file, const ReadOptions& options) {
  return std::make_unique<JsonDocumentReader>(PODIUM_TRY(file.Open()), file, options);
}

}  // namespace podium::files
