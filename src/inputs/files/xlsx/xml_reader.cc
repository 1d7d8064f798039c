#include "inputs/files/xlsx/xml_reader.h"

#include <expat.h>

#include <charconv>

#include "inputs/files/limits.h"
#include "inputs/files/xlsx/archive.h"

namespace podium::files {
namespace {

constexpr size_t kInputBytes = size_t{16} * 1024;

std::string_view LocalName(std::string_view name) { return name.substr(name.rfind(':') + 1); }

}  // namespace

std::string_view XmlTag::Attribute(std::string_view wanted) const {
  for (const auto& [key, value] : attributes) {
    if (key == wanted) return value;
  }
  return {};
}

XmlReader::XmlReader(std::unique_ptr<ByteStream> part)
    : part_(std::move(part)), parser_(XML_ParserCreate(nullptr)) {
  PODIUM_CHECK(parser_ != nullptr);
  XML_SetUserData(parser_, this);
  XML_SetElementHandler(
      parser_,
      [](void* self, const char* name, const char** attributes) {
        static_cast<XmlReader*>(self)->AddTag(name, attributes);
      },
      [](void* self, const char* name) { static_cast<XmlReader*>(self)->AddTag(name, nullptr); });
  XML_SetCharacterDataHandler(parser_, [](void* self, const char* text, int size) {
    static_cast<XmlReader*>(self)->text_.append(text, size);
  });
  XML_SetStartDoctypeDeclHandler(
      parser_, [](void* self, const char*, const char*, const char*, int) {
        static_cast<XmlReader*>(self)->Refuse("it declares a document type, which is not allowed");
      });
}

XmlReader::~XmlReader() { XML_ParserFree(parser_); }

Result<const XmlTag*> XmlReader::Next() {
  while (next_ == count_) {
    if (ended_) return nullptr;
    PODIUM_TRY(ParseMore());
  }
  return &tags_[next_++];
}

Result<void> XmlReader::ParseMore() {
  next_ = count_ = 0;
  const std::string input = PODIUM_TRY(ReadUpTo(*part_, kInputBytes));
  ended_ = input.empty();
  bytes_since_tag_ += input.size();
  if (bytes_since_tag_ > kMaxCellBytes) return CellTooLong();
  if (XML_Parse(parser_, input.data(), static_cast<int>(input.size()), ended_) == XML_STATUS_OK) {
    return {};
  }
  return DamagedWorkbook(refusal_.empty() ? XML_ErrorString(XML_GetErrorCode(parser_)) : refusal_);
}

/// `attributes` is null for an end tag.
void XmlReader::AddTag(const char* name, const char** attributes) {
  if (count_ == tags_.size()) tags_.emplace_back();
  XmlTag& tag = tags_[count_++];
  tag.is_start = attributes != nullptr;
  tag.name = LocalName(name);
  tag.text = std::exchange(text_, {});
  tag.attributes.clear();
  for (; tag.is_start && *attributes != nullptr; attributes += 2) {
    tag.attributes.emplace_back(LocalName(attributes[0]), attributes[1]);
  }
  bytes_since_tag_ = 0;
  depth_ += tag.is_start ? 1 : -1;
  if (depth_ > kMaxXmlDepth) Refuse("its elements are nested too deeply");
}

void XmlReader::Refuse(std::string_view cause) {
  refusal_ = cause;
  XML_StopParser(parser_, XML_FALSE);
}

std::optional<size_t> ParseIndex(std::string_view text) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), index);
  return error == std::errc() && end == text.end() ? std::optional(index) : std::nullopt;
}

}  // namespace podium::files
