#include "tables/delta/vectors.h"

#include <bit>

#include "base/random.h"
#include "base/text.h"
#include "tables/formats/common.h"
#include "tables/iceberg/bytes.h"
#include "tables/lake/read/deletion_vector.h"

namespace podium::formats::delta {
namespace {

constexpr std::string_view kZ85 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr size_t kUuidCharacters = 20;

/// A length before the vector, and a checksum after it.
constexpr int64_t kFrameBytes = 8;

std::unexpected<Error> Damaged() { return Fail(Code::kCorrupt, "a deletion vector is damaged"); }

/// Four bytes to five characters.
std::string ToZ85(std::string_view bytes) {
  std::string text;
  for (; !bytes.empty(); bytes.remove_prefix(4)) {
    uint32_t group = std::byteswap(iceberg::FromLittleEndian<uint32_t>(bytes));
    std::string digits(5, ' ');
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, group /= kZ85.size()) {
      *digit = kZ85[group % kZ85.size()];
    }
    text += digits;
  }
  return text;
}

Result<std::string> FromZ85(std::string_view text) {
  if (text.size() % 5 != 0 || text.find_first_not_of(kZ85) != std::string::npos) return Damaged();
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    uint64_t group = 0;
    for (const char digit : text.substr(0, 5)) group = (group * kZ85.size()) + kZ85.find(digit);
    bytes += iceberg::ToLittleEndian(std::byteswap(static_cast<uint32_t>(group)));
  }
  return bytes;
}

}  // namespace

Result<std::string> VectorLocation(const std::string& table, const VectorRef& vector) {
  const std::string& place = vector.path_or_inline;
  if (vector.storage_type == "p") return Locate(table, place);
  if (vector.storage_type != "u") {
    return Unsupported(
        Format("deletion vectors stored as `{}`", Abbreviate(vector.storage_type, 9)));
  }
  if (place.size() < kUuidCharacters) return Damaged();
  const std::string prefix = place.substr(0, place.size() - kUuidCharacters);
  std::string uuid = ToLower(ToHex(PODIUM_TRY(FromZ85(place.substr(prefix.size())))));
  for (const size_t dash : {8, 13, 18, 23}) uuid.insert(dash, "-");
  return Format("{}/{}{}deletion_vector_{}.bin", table, prefix, prefix.empty() ? "" : "/", uuid);
}

Result<lake::RowSet> VectorReader::Decode(const VectorRef& vector) {
  if (vector.size_bytes < 0) return Damaged();
  if (vector.storage_type == "i") {
    const std::string bytes = PODIUM_TRY(FromZ85(vector.path_or_inline));
    if (std::ssize(bytes) < vector.size_bytes) return Damaged();
    return PODIUM_TRY(lake::DecodePositions(bytes.substr(0, vector.size_bytes)))[0];
  }
  const std::string location = PODIUM_TRY(VectorLocation(table_, vector));
  if (!files_.contains(location)) files_[location] = PODIUM_TRY(store_.Read(location));
  const std::string& file = files_[location];
  const int64_t offset = vector.offset.value_or(1);
  if (offset < 0 || offset + vector.size_bytes + kFrameBytes > std::ssize(file)) return Damaged();
  return lake::DecodeDeletionVector(file.substr(offset, vector.size_bytes + kFrameBytes));
}

Result<lake::RowSet> VectorReader::Read(const VectorRef& vector) {
  lake::RowSet rows = PODIUM_TRY(Decode(vector));
  if (rows.size() != vector.cardinality) return Damaged();
  return rows;
}

VectorFile::VectorFile()
    : place_{"u", kVectorFolder + ToZ85(FromHex(ReplaceAll(RandomUuid(), "-", "")).value_or(""))} {}

VectorRef VectorFile::Add(const std::string& blob, int64_t cardinality) {
  VectorRef vector = place_;
  vector.offset = std::ssize(bytes_);
  vector.size_bytes = std::ssize(blob) - kFrameBytes;
  vector.cardinality = cardinality;
  bytes_ += blob;
  return vector;
}

Result<void> VectorFile::Write(storage::ObjectStore& store, const std::string& table) const {
  if (bytes_.size() == 1) return {};
  return store.Write(PODIUM_TRY(VectorLocation(table, place_)), bytes_);
}

}  // namespace podium::formats::delta
