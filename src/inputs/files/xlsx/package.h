#pragma once

// An xlsx file is a zip archive of XML documents, which are called parts.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

struct XML_ParserStruct;
struct zip;
struct zip_file;

namespace podium::files {

/// The error for a workbook that does not follow its format.
std::unexpected<Error> DamagedWorkbook(std::string_view cause);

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

/// Streams the tags of one part. It fails if the part is damaged or unpacks past the limit. A
/// document type is refused, and with it all entities but XML's own.
class XmlReader {
 public:
  /// Owns `part`, which the archive says has those sizes.
  XmlReader(zip_file* part, int64_t packed_size, uint64_t unpacked_size);
  XmlReader(const XmlReader&) = delete;
  XmlReader& operator=(const XmlReader&) = delete;
  ~XmlReader();

  /// Null at the end. The tag lasts until the next call.
  [[nodiscard]] Result<const XmlTag*> Next();

  /// An estimate: libzip does not tell.
  [[nodiscard]] int64_t stored_bytes_read() const;

 private:
  [[nodiscard]] Result<void> ParseMore();
  void AddTag(const char* name, const char** attributes);
  void Refuse(std::string_view cause);

  zip_file* part_;
  int64_t packed_size_;
  uint64_t unpacked_size_;
  int64_t bytes_read_ = 0;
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

/// It must outlive the readers of its parts.
class Package {
 public:
  static Result<Package> Open(const std::string& path);

  [[nodiscard]] bool Has(const std::string& part) const;
  [[nodiscard]] Result<std::unique_ptr<XmlReader>> OpenPart(const std::string& part) const;
  [[nodiscard]] int64_t stored_size() const { return stored_size_; }

 private:
  Package(zip* handle, int64_t stored_size);

  std::unique_ptr<zip, void (*)(zip*)> handle_;
  int64_t stored_size_;
};

}  // namespace podium::files
