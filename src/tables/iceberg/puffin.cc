#include "tables/iceberg/puffin.h"

#include <utility>

#include "base/text.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/json.h"

namespace podium::iceberg {
namespace {

constexpr std::string_view kMagic = "PFA1";

/// Field 2147483645 is `_pos`. The snapshot is not known yet, which the specification spells -1.
std::string Footer(std::string_view blob, int64_t deleted_rows, const DataFile& target) {
  const std::string payload =
      Format(R"({{"blobs":[{{"type":"deletion-vector-v1","fields":[2147483645],)"
             R"("snapshot-id":-1,"sequence-number":-1,"offset":{},"length":{},)"
             R"("properties":{{"referenced-data-file":{},"cardinality":"{}"}}}}],)"
             R"("properties":{{"created-by":"Podium"}}}})",
             kMagic.size(), blob.size(), JsonString(target.path), deleted_rows);
  constexpr uint32_t kNoFlags = 0;
  return Format("{0}{1}{2}{3}{0}", kMagic, payload,
                ToLittleEndian(static_cast<uint32_t>(payload.size())), ToLittleEndian(kNoFlags));
}

}  // namespace

PuffinFile WrapDeletionVector(std::string_view blob, int64_t deleted_rows, const DataFile& target) {
  std::string bytes = Format("{}{}{}", kMagic, blob, Footer(blob, deleted_rows, target));
  DataFile description{.content = DataFile::Content::kPositionDeletes,
                       .format = "PUFFIN",
                       .spec_id = target.spec_id,
                       .partition = target.partition,
                       .record_count = deleted_rows,
                       .size_bytes = std::ssize(bytes),
                       .referenced_data_file = target.path,
                       .content_offset = std::ssize(kMagic),
                       .content_size = std::ssize(blob)};
  return {std::move(description), std::move(bytes)};
}

Result<std::string_view> UnwrapDeletionVector(std::string_view bytes, const DataFile& vector) {
  const int64_t offset = vector.content_offset.value_or(-1);
  const int64_t size = vector.content_size.value_or(-1);
  if (offset < 0 || size < 0 || size > std::ssize(bytes) - offset) {
    return Fail(Code::kCorrupt, "the file is shorter than its manifest says");
  }
  return bytes.substr(offset, size);
}

}  // namespace podium::iceberg
