#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inputs/files/bytes/byte_stream.h"

struct XML_ParserStruct;

namespace podium::files {

/// The start or the end of an element. Names have no namespace prefix.
struct XmlTag {
  bool is_start = false;
  std::string name;
  std::string text;  ///< The characters between the previous tag and this one.
  std::vector<std::pair<std::string, std::string>> attributes;

  [[nodiscard]] bool Starts(std::string_view element) const { return is_start && name == element; }
  [[nodiscard]] bool Ends(std::string_view element) const { return !is_start && name == element; }

  /// Empty if there is none.
  [[nodiscard]] std::string_view Attribute(std::string_view wanted) const;
};

/// Streams the tags of one part of a workbook. A document type is refused, and with it all
/// entities but XML's own.
class XmlReader {
 public:
  explicit XmlReader(std::unique_ptr<ByteStream> part);
  XmlReader(const XmlReader&) = delete;
  XmlReader& operator=(const XmlReader&) = delete;
  ~XmlReader();

  /// Null at the end. The tag lasts until the next call.
  [[nodiscard]] Result<const XmlTag*> Next();

  [[nodiscard]] int64_t stored_bytes_read() const { return part_->stored_bytes_read(); }

 private:
  [[nodiscard]] Result<void> ParseMore();
  void AddTag(const char* name, const char** attributes);
  void Refuse(std::string_view cause);

  std::unique_ptr<ByteStream> part_;
  XML_ParserStruct* parser_;
  std::vector<XmlTag> tags_;  ///< Reused; those from `next_` to `count_` are waiting.
  size_t next_ = 0;
  size_t count_ = 0;
  std::string text_;
  size_t bytes_since_tag_ = 0;
  int depth_ = 0;
  bool ended_ = false;
  std::string_view refusal_;
};

/// The number that is all of `text`.
std::optional<size_t> ParseIndex(std::string_view text);

}  // namespace podium::files
