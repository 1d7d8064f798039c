#include "stages/bronze/record_rows.h"

#include "stages/bronze/table.h"

namespace podium::bronze {

const std::vector<sql::Column>& RecordRows::columns() const { return Columns(); }

size_t RecordRows::Fill(std::span<sql::VectorWriter> out) {
  const std::scoped_lock lock(mutex_);
  std::string dialect;
  size_t count = 0;
  for (size_t bytes = 0; count < sql::kBatchRows && bytes < kMostBytesPerFill && Advance();
       ++count) {
    if (count == 0) dialect = current_.dialect;
    is_pending_ = current_.dialect != dialect;
    if (is_pending_) break;
    const files::Record& record = current_.record;
    out[kData].SetText(count, record.data);
    out[kOffset].SetInteger(count, record.position);
    out[kSequence].SetInteger(count, current_.tag);
    out[kDialect].SetText(count, dialect);
    out[kProblem].SetTextOrNull(count, record.problem);
    out[kRawBytes].SetTextOrNull(count, record.lost_bytes);
    for (const ColumnNumber unset : {kSourceFile, kBatchId, kReceivedAt}) out[unset].SetNull(count);
    bytes += record.data.size();
  }
  if (count > 0) envelope_.Fill(out, count, dialect);
  return count;
}

Result<void> RecordRows::Finish() {
  next_ = nullptr;
  PODIUM_TRY(has_more_);
  return {};
}

bool RecordRows::Advance() {
  if (is_pending_) return true;
  if (has_more_.value_or(false)) has_more_ = next_(current_);
  return has_more_.value_or(false);
}

}  // namespace podium::bronze
