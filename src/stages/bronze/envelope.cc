#include "stages/bronze/envelope.h"

#include "stages/bronze/table.h"

namespace podium::bronze {
namespace {

std::vector<values::FieldRequest> EnvelopeRequests(const project::BronzeSpec& source) {
  return {{"event_id", source.event_id, {}},
          {"event_time", source.event_time, {.type = {values::Scalar::kTimestamp}}},
          {"producer_version", source.producer_version, {}}};
}

}  // namespace

EnvelopeFiller::EnvelopeFiller(const project::BronzeSpec& source)
    : source_(source), decoders_([&source] {
        return std::make_unique<values::Decoder>(EnvelopeRequests(source), false);
      }) {}

void EnvelopeFiller::Fill(std::span<sql::VectorWriter> out, size_t count,
                          const std::string& dialect) {
  const bool names_paths =
      !source_.event_id.empty() || !source_.event_time.empty() || !source_.producer_version.empty();
  const values::Dialect effective = EffectiveDialect(dialect, source_.read);
  const Pool<values::Decoder>::Loan decoder = decoders_.Borrow();
  const std::vector<values::Cell> nulls(3);
  for (size_t row = 0; row < count; ++row) {
    const auto& cells =
        names_paths ? decoder->Decode(out[kData].Text(row), effective).cells : nulls;
    for (size_t i = 0; i < cells.size(); ++i) {
      sql::VectorWriter& column = out[kEventId + i];
      if (cells[i].is_null) {
        column.SetNull(row);
      } else if (kEventId + i == kEventTime) {
        column.SetInteger(row, cells[i].integer);
      } else {
        column.SetText(row, cells[i].text);
      }
    }
  }
}

}  // namespace podium::bronze
