#include "stages/bronze/erased/admission.h"

#include <algorithm>
#include <list>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/temp_table.h"
#include "io/sql/vector.h"
#include "stages/bronze/erased/forgotten_filter.h"
#include "io/sql/executor.h"
#include "stages/bronze/table.h"

namespace podium::bronze {

using sql::TempTable;

/// Judges a batch as a whole, since one of its rows can decide whose another is.
class Admission::Batch {
 public:
  Batch(const Admission& admission, Forgotten& forgotten, const ForgottenFilter& filter)
      : context_(admission.context_),
        users_of_(admission.users_of_),
        engine_(context_.engine()),
        forgotten_(forgotten),
        filter_(filter) {}

  /// Gives a query for the rows that may enter. It works for as long as this object.
  Result<std::string> Judge(const std::string& query,
                            const std::vector<const project::SilverSpec*>& tables_with_sql) {
    rows_ = PODIUM_TRY(Keep(
        Format("SELECT *, {} AS _claim FROM ({})", PODIUM_TRY(filter_.ClaimSql(engine_)), query)));
    std::string admitted =
        Format("FROM {} WHERE _claim < {}", rows_, static_cast<int>(Claim::kForNow));
    if (PODIUM_TRY(PassDevicesOn())) {
      const std::string released =
          Format("FROM (FROM {} WHERE _claim = {}) WHERE NOT {}", rows_,
                 static_cast<int>(Claim::kForNow), PODIUM_TRY(filter_.Sql(engine_)));
      admitted += " UNION ALL FROM " + PODIUM_TRY(Keep(released));
    }
    std::string is_admitted = "true";
    for (const project::SilverSpec* table : tables_with_sql) {
      is_admitted += Format(" AND _sequence NOT IN ({})", PODIUM_TRY(TheirsBySql(*table)));
    }
    return Format("SELECT {} FROM ({}) WHERE {}", sql::QuoteNames(sql::NamesOf(Columns())),
                  admitted, is_admitted);
  }

  [[nodiscard]] Result<int64_t> CountRows() const {
    return engine_.Integer("SELECT count(*) FROM " + rows_);
  }

 private:
  Result<std::string> Keep(const std::string& query) {
    const std::string rows = PODIUM_TRY(engine_.executor().InTasks(query));
    return kept_.emplace_back(PODIUM_TRY(TempTable::Create(engine_, "held", "FROM " + rows)))
        .name();
  }

  /// Says whether any device has a new user. That stays true even if the batch is not committed.
  Result<bool> PassDevicesOn() {
    bool has_passed = false;
    PODIUM_TRY(engine_.ForEachBatch(
        Format("SELECT _data, coalesce(_dialect, '') AS dialect FROM {} WHERE _claim = {}", rows_,
               static_cast<int>(Claim::kNextUser)),
        [&](const sql::Batch& batch) {
          for (size_t row = 0; row < batch.rows(); ++row) {
            for (const auto& device : filter_.DevicesOf({batch[0].Text(row), batch[1].Text(row)})) {
              forgotten_.PassOn(device);
            }
            has_passed = true;
          }
        }));
    if (has_passed) PODIUM_TRY(forgotten_.Save(context_.lake, false));
    return has_passed;
  }

  /// A query for the `_sequence` of the rows to which the table's SQL gives an erased user.
  Result<std::string> TheirsBySql(const project::SilverSpec& table) {
    const std::string rows = Format("(SELECT {}, _sequence AS _position FROM {})",
                                    sql::QuoteNames(sql::NamesOf(Columns())), rows_);
    const std::string users = PODIUM_TRY(Keep(PODIUM_TRY(users_of_(context_, table, rows))));
    std::vector<std::string> erased;
    PODIUM_TRY(engine_.ForEachBatch(
        PODIUM_SQL("SELECT DISTINCT _user FROM {users} WHERE _user IS NOT NULL", users),
        [&](const sql::Batch& batch) {
          for (size_t row = 0; row < batch.rows(); ++row) {
            if (forgotten_.HasUser(batch[0].Text(row))) erased.emplace_back(batch[0].Text(row));
          }
        }));
    return Format("SELECT _position FROM {} WHERE {}", users,
                  erased.empty() ? "false" : Format("_user IN ({})", sql::QuoteTexts(erased)));
  }

  const step::Context& context_;
  const UsersOf& users_of_;
  sql::Engine& engine_;
  Forgotten& forgotten_;
  const ForgottenFilter& filter_;
  std::list<TempTable> kept_;
  std::string rows_;
};

Result<step::RowCounts> Admission::Append(lake::TableWriter& table,
                                          const std::string& query) const {
  const std::shared_ptr<Forgotten> forgotten = PODIUM_TRY(Forgotten::Load(context_.lake));
  const auto filter = std::make_shared<ForgottenFilter>(context_.project, source_, forgotten);
  std::vector<const project::SilverSpec*> tables_with_sql;
  bool has_devices = false;
  for (const project::SilverSpec& spec : context_.project.silver) {
    if (spec.from != source_.table.name || forgotten->empty()) continue;
    if (NeedsSql(context_.project, spec)) tables_with_sql.push_back(&spec);
    has_devices |= spec.identity && forgotten->HasAny(Forgotten::Kind::kDevice);
  }
  if (has_devices || !tables_with_sql.empty()) {
    Batch batch(*this, *forgotten, *filter);
    const std::string admitted = PODIUM_TRY(batch.Judge(query, tables_with_sql));
    const int64_t written = PODIUM_TRY(table.Append(admitted));
    const int64_t read = PODIUM_TRY(batch.CountRows());
    return step::RowCounts{.read = read, .written = written, .filtered = read - written};
  }
  const std::string admitted =
      forgotten->empty()
          ? query
          : Format("FROM ({}) WHERE NOT {}", query, PODIUM_TRY(filter->Sql(context_.engine())));
  const int64_t written =
      PODIUM_TRY(table.Append("FROM " + PODIUM_TRY(context_.engine().executor().InTasks(admitted))));
  return step::RowCounts{
      .read = written + filter->matched(), .written = written, .filtered = filter->matched()};
}

Result<step::RowCounts> Admit(const step::Context& context, const project::BronzeSpec& source,
                              lake::TableWriter& table, const std::string& query) {
  return Admission(context, source, context.users_of).Append(table, query);
}

}  // namespace podium::bronze
