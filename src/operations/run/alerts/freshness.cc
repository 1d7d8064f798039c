#include "operations/run/alerts/freshness.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/step/publish.h"

namespace podium::operations {
namespace {

std::string TimeColumnOf(const project::Project& project, const lake::TableName& name) {
  if (const project::SilverSpec* table = project.FindSilver(name)) return table->time;
  const project::BronzeSpec* source = project.FindBronze(name);
  return source != nullptr && !source->event_time.empty() ? "event_time" : "";
}

}  // namespace

std::string Roughly(Micros span) {
  if (span >= 2 * kDay) return Counted(span / kDay, "day");
  if (span >= 2 * kHour) return Counted(span / kHour, "hour");
  return span >= 2 * kMinute ? Counted(span / kMinute, "minute")
                             : Counted(span / kSecond, "second");
}

Result<std::optional<Micros>> NewestData(const step::Context& context, const lake::Table& table) {
  const std::string time = TimeColumnOf(context.project, table.name());
  if (table.schema().Find(time) == nullptr) return step::LastChanged(table);
  const sql::Relation rows = PODIUM_TRY(table.Scan());
  // One event from a wrong clock must not make the table look fresh for years.
  const sql::TextRows newest = PODIUM_TRY(context.engine().Texts(
      PODIUM_SQL("SELECT max({time})::TIMESTAMPTZ FROM {rows} WHERE {time} <= {now}",
                 sql::QuoteName(time), rows, sql::InstantLiteral(context.now))));
  return ParseIsoInstant(newest[0][0].value_or(""));
}

std::string Staleness(std::optional<Micros> age, Micros promise) {
  if (!age) return Format("it has no data yet, where `freshness` promises {}", Roughly(promise));
  if (*age <= promise) return "";
  return Format("its newest data is {} old, where `freshness` promises {}", Roughly(*age),
                Roughly(promise));
}

Result<void> CheckFreshness(const step::Context& context, std::vector<TableReport>& reports) {
  for (TableReport& report : reports) {
    const auto promise = context.project.FindSettings(report.name)->freshness;
    if (!promise) continue;
    if (const lake::TablePtr table = PODIUM_TRY(context.lake.Find(report.name))) {
      const std::optional<Micros> newest = PODIUM_TRY(NewestData(context, *table));
      report.staleness =
          Staleness(newest.transform([&](Micros time) { return context.now - time; }), *promise);
    }
  }
  return {};
}

}  // namespace podium::operations
