#include "inputs/files/limits.h"

#include "base/text.h"

namespace podium::files {

std::unexpected<Error> RecordTooLarge(int64_t position) {
  return Fail(Code::kBadInput,
              Format("the record at line {} is larger than the limit of {} MiB", position,
                     kMaxRecordBytes / kMebibyte),
              "write one record per line; for records inside a JSON document, set `records_at`");
}

std::unexpected<Error> TooManyColumns() {
  return Fail(Code::kBadInput,
              Format("the table has more than the limit of {} columns", WithThousands(kMaxColumns)),
              "check that the file has line breaks, and set `delimiter` if it was misjudged");
}

std::unexpected<Error> CellTooLong() {
  return Fail(Code::kBadInput,
              Format("a cell is larger than the limit of {} MiB", kMaxCellBytes / kMebibyte),
              "save the sheet as CSV");
}

Result<void> CheckUnpackRatio(int64_t packed_bytes, int64_t unpacked_bytes) {
  if (unpacked_bytes <= kFreeUnpackedBytes || unpacked_bytes / kMaxUnpackRatio < packed_bytes) {
    return {};
  }
  return Fail(Code::kBadInput,
              Format("the file unpacks to more than the limit of {} times its size",
                     WithThousands(kMaxUnpackRatio)),
              "if you trust it, store its records uncompressed");
}

}  // namespace podium::files
