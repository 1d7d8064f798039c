#include "io/storage/checksum.h"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "io/storage/descriptor.h"
#include "io/storage/disk.h"

namespace podium::storage {
namespace {

/// Each block's hash seeds the next. Lakes store the result, so this can never change.
constexpr size_t kBlockBytes = 1 << 16;

/// A UUID is `RRRRRRRR-RRRR-8RRR-8c5d-CCCCCCCCCCCC`, of random and checksum digits.
constexpr std::string_view kMarker = "-8c5d-";
constexpr size_t kChecksumDigits = 12;

constexpr const char* kRestore = "check the disk, and restore the file from a backup";

std::string Digits(uint64_t hash) { return Format("{:012x}", hash >> 16); }

std::string ChecksumOfBytes(std::string_view bytes) {
  uint64_t hash = 0;
  for (size_t at = 0; at < bytes.size(); at += kBlockBytes) {
    hash = Hash64(bytes.substr(at, kBlockBytes), hash);
  }
  return Digits(hash);
}

Result<std::string> ChecksumOfFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return SystemError("open", path);
  std::array<char, kBlockBytes> block;
  uint64_t hash = 0;
  size_t filled = 0;
  while (const ssize_t count = read(file.get(), &block[filled], block.size() - filled)) {
    if (count < 0 && errno != EINTR) return SystemError("read", path);
    if (count > 0) filled += count;
    if (filled == block.size()) hash = Hash64({block.data(), std::exchange(filled, 0)}, hash);
  }
  return Digits(filled > 0 ? Hash64({block.data(), filled}, hash) : hash);
}

std::string UuidWith(const std::string& checksum) {
  const uint64_t bits = RandomBits();
  return Format("{:08x}-{:04x}-8{:03x}{}{}", bits >> 32, (bits >> 16) & 0xFFFF, bits & 0xFFF,
                kMarker, checksum);
}

/// Empty if there is none. The marker is as likely as any other group in a random UUID, whose
/// version tells it apart.
std::string_view ChecksumInName(std::string_view location) {
  const std::string_view name = location.substr(location.rfind('/') + 1);
  const size_t at = name.rfind(kMarker);
  constexpr size_t kMarkerAt = 18;
  if (at == std::string_view::npos || at < kMarkerAt) return {};
  const std::string_view uuid = name.substr(at - kMarkerAt);
  const std::string_view checksum = name.substr(at + kMarker.size(), kChecksumDigits);
  const bool is_ours = uuid[8] == '-' && uuid.substr(13, 2) == "-8" &&
                       checksum.size() == kChecksumDigits &&
                       checksum.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return is_ours ? checksum : std::string_view();
}

std::unexpected<Error> Damaged(std::string_view location) {
  return Fail(Code::kCorrupt,
              Format("{} is damaged: its bytes do not match the checksum in its name", location),
              kRestore);
}

}  // namespace

std::string UuidForBytes(std::string_view bytes) { return UuidWith(ChecksumOfBytes(bytes)); }

Result<std::string> UuidForFile(const std::string& local_path) {
  return ChecksumOfFile(local_path).transform(UuidWith);
}

bool HasChecksum(std::string_view location) { return !ChecksumInName(location).empty(); }

Result<void> CheckFile(const std::string& local_path) {
  const std::string_view expected = ChecksumInName(local_path);
  if (expected.empty() || PODIUM_TRY(ChecksumOfFile(local_path)) == expected) return {};
  return Damaged(local_path);
}

Result<void> CheckBytes(std::string_view location, std::string_view bytes) {
  const std::string_view expected = ChecksumInName(location);
  if (expected.empty() || ChecksumOfBytes(bytes) == expected) return {};
  return Damaged(location);
}

Result<std::string> ReadChecked(ObjectStore& store, const std::string& location) {
  Result<std::string> bytes = store.Read(location);
  if (!bytes && bytes.error().code == Code::kNotFound && bytes.error().hint.empty()) {
    bytes.error().hint = kRestore;
  }
  if (bytes) PODIUM_TRY(CheckBytes(location, *bytes));
  return bytes;
}

}  // namespace podium::storage
