#include "stages/learning/sealed.h"

#include "base/hash.h"

namespace podium::learning {

std::string Seal(int64_t format, std::string_view body) {
  std::string bytes;
  bytes.reserve(body.size() + 32);
  AppendVarint(bytes, format);
  bytes += body;
  bytes += HashHex(bytes);
  return bytes;
}

Result<std::string_view> Unseal(std::string_view bytes, int64_t known) {
  constexpr size_t kChecksumSize = 16;
  if (bytes.size() <= kChecksumSize) return DamagedModel();
  const std::string_view covered = bytes.substr(0, bytes.size() - kChecksumSize);
  if (!bytes.ends_with(HashHex(covered))) return DamagedModel();
  ByteReader reader(covered);
  const auto format = static_cast<int64_t>(reader.Varint());
  if (format < 1) return DamagedModel();
  PODIUM_TRY(CheckStoredFormat(format, known));
  return reader.rest();
}

std::unexpected<Error> DamagedModel() {
  return Fail(Code::kCorrupt, "the stored model is damaged", "run `podium train` for a new one");
}

}  // namespace podium::learning
