#include "gold/changed_days.h"

#include "base/text.h"
#include "engine/sql_text.h"
#include "lake/views.h"
#include "stage/inputs.h"
#include "stage/user_sql.h"

namespace podium::gold {
namespace {

using engine::QuoteName;

/// The column that gives an input's rows their day; empty if it has none.
std::string TimeColumnOf(const project::Project& project, const lake::TableName& input) {
  if (const project::SilverSpec* table = project.FindSilver(input)) return table->time;
  if (project.FindBronze(input) != nullptr) return "event_time";
  const project::ModelSpec* model = project.FindModel(input);
  return model != nullptr && model->incremental && !model->view ? model->incremental->by.name : "";
}

class Days {
 public:
  /// `rows` are distinct days in order, a null last.
  explicit Days(const engine::TextRows& rows) {
    for (const auto& row : rows) {
      if (row[0]) literals_.push_back(Format("DATE '{}'", *row[0]));
      has_null_ |= !row[0];
    }
  }

  /// The range lets the engine skip whole row groups.
  [[nodiscard]] std::string Contain(const std::string& column) const {
    const std::string time = QuoteName(column);
    std::string test = "false";
    if (!literals_.empty()) {
      test = Format("{0} >= {1} AND {0} < {2} + 1 AND {3} IN ({4})", time, literals_.front(),
                    literals_.back(), stage::DayOf(time), Join(literals_, ", "));
    }
    return has_null_ ? Format("(({}) OR {} IS NULL)", test, time) : test;
  }

 private:
  std::vector<std::string> literals_;
  bool has_null_ = false;
};

}  // namespace

Result<void> BindIncremental(const stage::Context& context, const project::ModelSpec& model,
                             const std::vector<engine::Column>& columns) {
  const project::IncrementalSpec& incremental = *model.incremental;
  const engine::Column by =
      PODIUM_TRY(stage::BindColumn(incremental.by, model.table.name, columns));
  const engine::Kind kind = by.type.kind;
  if (kind != engine::Kind::kDate && kind != engine::Kind::kTimestamp &&
      kind != engine::Kind::kTimestampTz) {
    return stage::ProjectError(
        incremental.by.place,
        Format("`{}` is {}, but `by` needs a date or a timestamp", by.name, by.type.ToSql()),
        "select the day as in `event_time::DATE AS day`");
  }
  if (!TimeColumnOf(context.project, incremental.from).empty()) return {};
  return stage::ProjectError(incremental.by.place,
                             Format("the rows of {} have no day", incremental.from.ToString()),
                             "give that table a `time`, or make it an incremental model too");
}

Result<void> RecomputeChangedDays(const stage::Context& context, const project::ModelSpec& model,
                                  const lake::Changes& changes, lake::TableWriter& table,
                                  stage::Outcome& outcome) {
  engine::Engine& engine = context.engine();
  const auto& [by, from] = *model.incremental;
  const std::string time = TimeColumnOf(context.project, from);
  const engine::TextRows changed =
      PODIUM_TRY(engine.Texts(Format("SELECT DISTINCT {} FROM {} ORDER BY 1 NULLS LAST",
                                     stage::DayOf(QuoteName(time)), changes.touched)));
  if (changed.empty()) return {};
  const Days days(changed);
  outcome.work.reason += " on " + Counted(changed.size(), "day");

  const std::string input = PODIUM_TRY(PODIUM_TRY(context.lake.Get(from))->Scan());
  PODIUM_TRY(
      lake::DefineView(engine, from, Format("(FROM {} WHERE {})", input, days.Contain(time))));
  outcome.rows.written = PODIUM_TRY(table.Append(
      Format("FROM {} WHERE {}", engine::Enclose(model.query.text), days.Contain(by.name))));
  const std::string stored = PODIUM_TRY(table.base()->Scan(lake::Positions::kInclude));
  outcome.rows.deleted = PODIUM_TRY(table.Delete(
      Format("SELECT {} FROM {} WHERE {}", lake::kPosition, stored, days.Contain(by.name))));
  return {};
}

}  // namespace podium::gold
