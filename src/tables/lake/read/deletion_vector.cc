#include "tables/lake/read/deletion_vector.h"

#include <zlib.h>

#include <bit>

#include "base/text.h"
#include "tables/iceberg/bytes.h"

namespace podium::lake {
namespace {

using iceberg::FromLittleEndian;
using iceberg::ToLittleEndian;

constexpr std::string_view kMagic = "\xd1\xd3\x39\x64";
constexpr size_t kWord = sizeof(uint32_t);

std::string BigEndianWord(size_t value) {
  return ToLittleEndian(std::byteswap(static_cast<uint32_t>(value)));
}

std::string Checksum(std::string_view bytes) {
  return BigEndianWord(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::unexpected<Error> Damaged(std::string_view part) {
  return Fail(Code::kCorrupt, Format("a deletion vector's {} is wrong", part));
}

}  // namespace

std::string EncodeDeletionVector(const RowSet& deleted) {
  std::string body(kMagic);
  body += ToLittleEndian<uint64_t>(deleted.empty() ? 0 : 1);
  if (!deleted.empty()) body += ToLittleEndian<uint32_t>(0) + deleted.Serialize();
  return BigEndianWord(body.size()) + body + Checksum(body);
}

Result<RowSet> DecodeDeletionVector(std::string_view blob) {
  if (blob.size() < 2 * kWord || !blob.starts_with(BigEndianWord(blob.size() - (2 * kWord)))) {
    return Damaged("size");
  }
  const std::string_view body = blob.substr(kWord, blob.size() - (2 * kWord));
  if (!blob.ends_with(Checksum(body))) return Damaged("checksum");
  WidePositions positions = PODIUM_TRY(DecodePositions(body));
  return std::move(positions[0]);
}

Result<WidePositions> DecodePositions(std::string_view bytes) {
  constexpr size_t kHeader = kMagic.size() + sizeof(uint64_t);
  if (bytes.size() < kHeader || !bytes.starts_with(kMagic)) return Damaged("header");
  auto count = FromLittleEndian<uint64_t>(bytes.substr(kMagic.size()));
  bytes.remove_prefix(kHeader);
  WidePositions positions;
  for (; count > 0; --count) {
    if (bytes.size() < kWord) return Damaged("bitmap");
    const auto upper_half = FromLittleEndian<uint32_t>(bytes);
    bytes.remove_prefix(kWord);
    const std::optional<RowSet> rows = RowSet::Deserialize(bytes);
    if (!rows) return Damaged("bitmap");
    positions[upper_half] |= *rows;
  }
  return positions;
}

}  // namespace podium::lake
