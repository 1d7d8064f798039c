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

/// A set of UTC days, as runs of consecutive ones. Comparing a time with a few ranges is much
/// cheaper than finding its day, and lets the engine skip whole row groups.
class Days {
 public:
  /// `rows` are distinct numbers of days since 1970, in order.
  explicit Days(const engine::TextRows& rows) {
    for (const auto& row : rows) {
      if (!row[0]) {
        has_null_ = true;
        continue;
      }
      const int64_t day = std::stoll(*row[0]);
      if (runs_.empty() || runs_.back().end != day) runs_.push_back({day, day});
      runs_.back().end = day + 1;
    }
  }

  [[nodiscard]] std::string Contain(const std::string& column) const {
    const std::string time = QuoteName(column);
    const std::string test = runs_.empty() ? "false" : Within(time, runs_);
    return has_null_ ? Format("(({}) OR {} IS NULL)", test, time) : test;
  }

 private:
  struct Run {
    int64_t first;
    int64_t end;
  };

  /// A binary search, so that thousands of runs stay cheap and shallow.
  static std::string Within(const std::string& time, std::span<const Run> runs) {
    std::string test = Format("{0} >= DATE '1970-01-01' + {1} AND {0} < DATE '1970-01-01' + {2}",
                              time, runs.front().first, runs.back().end);
    if (runs.size() == 1) return test;
    const size_t half = runs.size() / 2;
    return Format("{} AND (({}) OR ({}))", test, Within(time, runs.first(half)),
                  Within(time, runs.subspan(half)));
  }

  std::vector<Run> runs_;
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
      PODIUM_TRY(engine.Texts(Format("SELECT DISTINCT {} - DATE '1970-01-01' FROM {} ORDER BY 1",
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
