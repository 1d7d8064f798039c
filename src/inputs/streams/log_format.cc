#include "inputs/streams/log_format.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "base/hash.h"
#include "base/result.h"
#include "base/text.h"

namespace podium::streams {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kFileMagic = "PODIUMLOG\r\n\x1a";
constexpr uint32_t kVersion = 1;
constexpr std::string_view kExtension = ".log";

/// Its first byte is never part of UTF-8.
constexpr std::string_view kFrameMarker = "\xF7PLF";
constexpr std::string_view kReceiptMarker = "\xF7PLR";
static_assert(kReceiptAt == kFileMagic.size() + sizeof kVersion);

/// The marker, a checksum of all that follows it, and the length of all that follows that.
constexpr size_t kChecksumAt = kFrameMarker.size();
constexpr size_t kLengthAt = kChecksumAt + sizeof(uint64_t);
constexpr size_t kBodyAt = kLengthAt + sizeof(uint32_t);

/// No writer gets this far, and counting on from here cannot overflow.
constexpr int64_t kGreatestOffset = int64_t{1} << 62;

template <typename T>
void Put(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename T>
T Take(std::string_view& bytes) {
  T value{};
  const size_t size = bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(size);
  return value;
}

void PutText(std::string& out, std::string_view text) {
  Put<uint32_t>(out, text.size());
  out += text;
}

std::string_view TakeText(std::string_view& bytes) {
  const auto size = Take<uint32_t>(bytes);
  const std::string_view text = bytes.substr(0, size);
  bytes.remove_prefix(text.size());
  return text;
}

/// Seeded by the stream, so that neither a client's bytes nor an old file's can pass for a frame.
uint64_t Checksum(std::string_view stream, std::string_view bytes) {
  return Hash64(bytes, Hash64(stream));
}

/// The body of the frame that `bytes` start with.
std::optional<std::string_view> CheckedBody(std::string_view bytes, std::string_view stream) {
  if (bytes.size() < kBodyAt) return {};
  std::string_view rest = bytes.substr(kChecksumAt);
  const auto checksum = Take<uint64_t>(rest);
  const auto length = Take<uint32_t>(rest);
  if (length > rest.size() ||
      checksum != Checksum(stream, bytes.substr(kLengthAt, sizeof length + length))) {
    return {};
  }
  return rest.substr(0, length);
}

}  // namespace

std::string LogFileName::ToString() const {
  return Format("{}-{:015}{}", stream.substr(kLogStreamPrefix.size()), first_offset, kExtension);
}

std::optional<LogFileName> LogFileName::Parse(std::string_view name) {
  const size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return {};
  LogFileName parsed{Format("{}{}", kLogStreamPrefix, name.substr(0, dash))};
  std::from_chars(name.begin() + dash + 1, name.end(), parsed.first_offset);
  if (parsed.ToString() != name) return {};
  return parsed;
}

void AppendFileHeader(std::string& out) {
  out += kFileMagic;
  Put(out, kVersion);
}

Result<void> TakeFileHeader(std::string_view& bytes) {
  if (!bytes.starts_with(kFileMagic)) return {};
  bytes.remove_prefix(kFileMagic.size());
  return CheckStoredFormat(Take<uint32_t>(bytes), kVersion);
}

void AppendReceipt(std::string& out, std::string_view stream, int64_t end_offset) {
  std::string offset;
  Put(offset, end_offset);
  out += kReceiptMarker;
  out += offset;
  Put(out, Checksum(stream, offset));
}

int64_t TakeReceipt(std::string_view& bytes, std::string_view stream) {
  if (!bytes.starts_with(kReceiptMarker)) return 0;
  std::string_view rest = bytes.substr(kReceiptMarker.size());
  const auto end_offset = Take<int64_t>(rest);
  std::string receipt;
  AppendReceipt(receipt, stream, end_offset);
  if (!bytes.starts_with(receipt) || end_offset > kGreatestOffset) return 0;
  bytes.remove_prefix(receipt.size());
  return end_offset;
}

void AppendFrame(std::string& out, std::string_view stream, int64_t first_offset,
                 const Batch& batch) {
  const size_t start = out.size();
  out += kFrameMarker;
  out.resize(start + kBodyAt);
  Put(out, first_offset);
  Put(out, batch.received_at);
  for (const Batch::Entry& entry : batch.entries) {
    PutText(out, entry.data);
    PutText(out, entry.problem);
  }
  const auto length = static_cast<uint32_t>(out.size() - start - kBodyAt);
  std::memcpy(&out[start + kLengthAt], &length, sizeof length);
  const uint64_t checksum = Checksum(stream, std::string_view(out).substr(start + kLengthAt));
  std::memcpy(&out[start + kChecksumAt], &checksum, sizeof checksum);
}

std::optional<Frame> TakeFrame(std::string_view& bytes, std::string_view stream) {
  for (size_t at = bytes.find(kFrameMarker); at != std::string_view::npos;
       at = bytes.find(kFrameMarker, at + 1)) {
    std::optional<std::string_view> body = CheckedBody(bytes.substr(at), stream);
    if (!body) continue;
    const size_t end = at + kBodyAt + body->size();
    Frame frame{.skipped = bytes.substr(0, at), .first_offset = Take<int64_t>(*body)};
    if (frame.first_offset < 0 || frame.first_offset > kGreatestOffset) continue;
    bytes.remove_prefix(end);
    const auto received_at = Take<Micros>(*body);
    for (int64_t offset = frame.first_offset; !body->empty(); ++offset) {
      const std::string_view data = TakeText(*body);
      frame.records.push_back(LogRecord(stream, offset, data, TakeText(*body), received_at));
    }
    return frame;
  }
  return {};
}

bool IsCutShort(std::string_view tail, std::string_view stream) {
  if (tail.size() <= kBodyAt + sizeof(int64_t) + sizeof(Micros)) return true;
  std::string_view body = tail.substr(kLengthAt);
  const auto stated_length = Take<uint32_t>(body);
  if (!tail.starts_with(kFrameMarker) || stated_length <= body.size()) return false;
  // The frame may be whole, with damage to its length.
  std::string mended(tail.substr(0, kLengthAt));
  PutText(mended, body);
  return !CheckedBody(mended, stream);
}

}  // namespace podium::streams
