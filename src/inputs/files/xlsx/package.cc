#include "inputs/files/xlsx/package.h"

#include <expat.h>
#include <sys/stat.h>
#include <zip.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "inputs/files/limits.h"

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

XmlReader::XmlReader(zip_file* part, int64_t packed_size, uint64_t unpacked_size)
    : part_(part),
      packed_size_(packed_size),
      unpacked_size_(unpacked_size),
      parser_(XML_ParserCreate(nullptr)) {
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

XmlReader::~XmlReader() {
  XML_ParserFree(parser_);
  zip_fclose(part_);
}

int64_t XmlReader::stored_bytes_read() const {
  const double share = static_cast<double>(bytes_read_) / std::max<double>(unpacked_size_, 1);
  return static_cast<int64_t>(std::min(share, 1.0) * static_cast<double>(packed_size_));
}

Result<const XmlTag*> XmlReader::Next() {
  while (next_ == count_) {
    if (ended_) return nullptr;
    PODIUM_TRY(ParseMore());
  }
  return &tags_[next_++];
}

Result<void> XmlReader::ParseMore() {
  next_ = count_ = 0;
  std::array<char, kInputBytes> input;
  const auto size = static_cast<int>(zip_fread(part_, input.data(), input.size()));
  if (size < 0) return DamagedWorkbook(zip_file_strerror(part_));
  bytes_read_ += size;
  PODIUM_TRY(CheckUnpackRatio(packed_size_, bytes_read_));
  ended_ = size == 0;
  bytes_since_tag_ += size;
  if (bytes_since_tag_ > kMaxCellBytes) return CellTooLong();
  if (XML_Parse(parser_, input.data(), size, ended_) == XML_STATUS_OK) return {};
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

std::unexpected<Error> DamagedWorkbook(std::string_view cause) {
  return Fail(Code::kBadInput, Format("the workbook is damaged: {}", ToLower(cause)),
              "if the file is still being written, run again later; otherwise save it again");
}

Package::Package(zip* handle, int64_t stored_size)
    : handle_(handle, zip_discard), stored_size_(stored_size) {}

Result<Package> Package::Open(const std::string& path) {
  int code = ZIP_ER_OPEN;
  struct stat status{};
  zip* handle =
      stat(path.c_str(), &status) == 0 ? zip_open(path.c_str(), ZIP_RDONLY, &code) : nullptr;
  if (handle != nullptr) return Package(handle, status.st_size);
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  return DamagedWorkbook(cause);
}

bool Package::Has(const std::string& part) const {
  return zip_name_locate(handle_.get(), part.c_str(), ZIP_FL_NOCASE) >= 0;
}

Result<std::unique_ptr<XmlReader>> Package::OpenPart(const std::string& part) const {
  zip_stat_t status;
  if (zip_stat(handle_.get(), part.c_str(), ZIP_FL_NOCASE, &status) != 0) {
    return DamagedWorkbook(Format("it lacks the part `{}`", Abbreviate(part, 80)));
  }
  zip_file_t* file = zip_fopen_index(handle_.get(), status.index, 0);
  if (file == nullptr) return DamagedWorkbook(zip_strerror(handle_.get()));
  const auto packed_size = static_cast<int64_t>(std::min<uint64_t>(status.comp_size, stored_size_));
  return std::make_unique<XmlReader>(file, packed_size, status.size);
}

}  // namespace podium::files
