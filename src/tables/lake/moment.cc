#include "tables/lake/moment.h"

#include <charconv>

#include "base/text.h"
#include "tables/lake/time_travel.h"

namespace podium::query {

Result<Moment> Moment::Parse(const std::string& text) {
  int64_t id = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, id) == std::from_chars_result{end, std::errc()}) {
    return Moment{Kind::kSnapshot, id};
  }
  if (const std::optional<Micros> time = ParseIsoInstant(text)) return Moment{Kind::kTime, *time};
  return Fail(Code::kUsage, Format("`{}` is neither a snapshot nor a time", text),
              "give an id from `podium history TABLE`, or a time such as 2026-05-01T12:00:00Z");
}

Result<const iceberg::Snapshot*> Moment::In(const lake::Table& table) const {
  if (kind == Kind::kNow) return table.metadata().CurrentSnapshot();
  return kind == Kind::kTime ? lake::SnapshotAt(table, value) : lake::GetSnapshot(table, value);
}

}  // namespace podium::query
