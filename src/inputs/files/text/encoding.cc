#include "inputs/files/text/encoding.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <charconv>

#include "base/text.h"

namespace podium::files {
namespace {

using namespace std::string_view_literals;

struct Bom {
  std::string_view bytes;
  std::string_view encoding;
};

constexpr auto kBoms = std::to_array<Bom>({{kUtf8Bom, kUtf8},
                                           {"\xff\xfe\0\0"sv, "utf-32le"},
                                           {"\0\0\xfe\xff"sv, "utf-32be"},
                                           {"\xff\xfe", "utf-16le"},
                                           {"\xfe\xff", "utf-16be"}});

constexpr size_t kInputBytes = size_t{64} * 1024;

class Converter {
 public:
  Converter(const std::string& from, const std::string& to)
      : handle_(iconv_open(to.c_str(), from.c_str())) {}
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() {
    if (is_open()) iconv_close(handle_);
  }

  [[nodiscard]] bool is_open() const { return reinterpret_cast<intptr_t>(handle_) != -1; }

  /// Moves what it can from `input` to `out`. Gives 0, or why it stopped: EILSEQ or EINVAL.
  int Convert(std::string_view& input, std::string& out) {
    while (!input.empty()) {
      std::array<char, 4096> chunk;
      char* from = const_cast<char*>(input.data());
      size_t from_size = input.size();
      char* to = chunk.data();
      size_t room = chunk.size();
      const bool stopped = iconv(handle_, &from, &from_size, &to, &room) == static_cast<size_t>(-1);
      const int cause = errno;
      out.append(chunk.data(), to);
      input = {from, from_size};
      if (stopped && cause != E2BIG) return cause;
    }
    return 0;
  }

  /// Some encodings hold a letter back in case an accent follows.
  void Flush(std::string& out) {
    std::array<char, 32> chunk{};
    char* to = chunk.data();
    size_t room = chunk.size();
    iconv(handle_, nullptr, nullptr, &to, &room);
    out.append(chunk.data(), to);
  }

 private:
  iconv_t handle_;
};

/// How many bytes to pass over to get back in step after an invalid sequence.
size_t CodeUnitSize(const std::string& name) {
  if (name.starts_with("utf-16") || name.starts_with("ucs-2")) return 2;
  return name.starts_with("utf-32") || name.starts_with("ucs-4") ? 4 : 1;
}

class TranscodingStream : public ByteStream {
 public:
  TranscodingStream(std::unique_ptr<ByteStream> source, const std::string& encoding)
      : source_(std::move(source)), converter_(encoding, "UTF-8"), unit_(CodeUnitSize(encoding)) {
    PODIUM_CHECK(converter_.is_open());
  }

  Result<size_t> Read(std::span<char> out) override {
    while (ready_.empty() && !ended_) PODIUM_TRY(ConvertMore());
    const size_t count = ready_.copy(out.data(), out.size());
    ready_.remove_prefix(count);
    return count;
  }

  [[nodiscard]] int64_t stored_bytes_read() const override { return source_->stored_bytes_read(); }

 private:
  Result<void> ConvertMore() {
    const std::string more = PODIUM_TRY(ReadUpTo(*source_, kInputBytes));
    ended_ = more.empty();
    unconverted_ += more;
    converted_.clear();
    std::string_view input = unconverted_;
    while (converter_.Convert(input, converted_) == EILSEQ) {
      const std::string_view invalid = input.substr(0, unit_);
      AppendMarked(kInvalidByteMark, invalid);
      input.remove_prefix(invalid.size());
    }
    if (ended_) {
      converter_.Flush(converted_);
      AppendMarked(kUnfinishedByteMark, input);
    }
    unconverted_ = std::string(input);
    ready_ = converted_;
    return {};
  }

  void AppendMarked(char mark, std::string_view bytes) {
    for (const uint8_t byte : bytes) converted_ += mark + Format("{:02x}", byte);
  }

  std::unique_ptr<ByteStream> source_;
  Converter converter_;
  size_t unit_;
  std::string unconverted_;
  std::string converted_;
  std::string_view ready_;
  bool ended_ = false;
};

}  // namespace

Encoding ChooseEncoding(std::string_view head, std::string_view setting) {
  for (const Bom& bom : kBoms) {
    if (head.starts_with(bom.bytes)) return {std::string(bom.encoding), bom.bytes.size()};
  }
  for (const Bom& bom : kBoms) {
    // The writer has not yet finished the mark.
    if (!head.empty() && bom.bytes.starts_with(head)) return {std::string(kUtf8), head.size()};
  }
  const std::string name = ToLower(setting);
  if (name.empty() || name == "utf8") return {std::string(kUtf8)};
  return {name == "utf-16" ? "utf-16le" : name};
}

bool IsKnownEncoding(const std::string& encoding) {
  // Suffixes such as //IGNORE would drop bytes silently.
  return !encoding.empty() && !encoding.contains('/') && Converter(encoding, "UTF-8").is_open();
}

std::unique_ptr<ByteStream> Transcode(std::unique_ptr<ByteStream> source,
                                      const std::string& encoding) {
  return std::make_unique<TranscodingStream>(std::move(source), encoding);
}

std::string RestoreBytes(std::string_view text, const std::string& encoding) {
  Converter converter("UTF-8", encoding);
  std::string bytes;
  while (true) {
    const size_t mark = text.find_first_of(kByteMarks);
    std::string_view decoded = text.substr(0, mark);
    if (converter.is_open()) converter.Convert(decoded, bytes);
    bytes += decoded;
    if (mark == std::string_view::npos) return bytes;
    const std::string_view digits = text.substr(mark + 1, kMarkedByteSize - 1);
    unsigned byte = 0;
    std::from_chars(digits.begin(), digits.end(), byte, 16);
    bytes += static_cast<char>(byte);
    text.remove_prefix(mark + 1 + digits.size());
  }
}

std::optional<std::string> ToUtf8(std::string_view bytes, const std::string& encoding) {
  Converter converter(encoding, "UTF-8");
  std::string text;
  if (!converter.is_open() || converter.Convert(bytes, text) != 0) return std::nullopt;
  converter.Flush(text);
  return text;
}

}  // namespace podium::files
