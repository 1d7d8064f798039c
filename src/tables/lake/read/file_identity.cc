#include "tables/lake/read/file_identity.h"

#include "base/text.h"
#include "io/storage/checksum.h"

namespace podium::lake {

std::string FileIdentity(const iceberg::DataFile& file) {
  if (storage::HasChecksum(file.path)) return file.path + "\n";
  return Format("{}\n{} {} {}", file.path, file.size_bytes, file.record_count,
                file.sequence_number);
}

}  // namespace podium::lake
