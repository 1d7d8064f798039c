#include "serving/training/exports/bulk_lists.h"

#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/run/run_log.h"
#include "serving/training/offline_ranker.h"
#include "serving/training/past_group.h"
#include "stages/learning/table/model_table.h"

namespace podium::serving {
namespace {

enum BulkColumn { kBulkUser, kBulkRank, kBulkItem, kBulkScore, kBulkReason, kFirstReturned };

class BulkExporter {
 public:
  BulkExporter(const step::Context& context, const project::RankingSpec& spec,
               const BulkRequest& request)
      : context_(context), spec_(spec), request_(request), past_(context, spec) {}

  Result<Export> Run() {
    const sql::Column column = PODIUM_TRY(FindIdColumn());
    const sql::TempTable users = PODIUM_TRY(NumberUsers(column));
    const std::unique_ptr<OfflineRanker> offline = PODIUM_TRY(OpenRanker());
    const std::vector<sql::Column>& returned = offline->ranker().returned();
    std::vector<sql::Type> types = {{}, {sql::Kind::kInteger}, {}, {sql::Kind::kDouble}, {}};
    types.append_range(returned | std::views::transform(&sql::Column::type));
    Spool spool = PODIUM_TRY(Spool::Create(engine_, types));
    PODIUM_TRY(offline->RankAll(users, {.k = request_.k}, [&](int64_t, auto ids, auto lists) {
      return AddLists(spool, ids, lists);
    }));
    PODIUM_TRY(AddNotes());

    const auto as = [](size_t place, const sql::Type& type) {
      return Format("{}::{}", Spool::ColumnAt(place),
                    sql::IsIntOrLong(type.kind) ? type.ToSql() : "VARCHAR");
    };
    const sql::Type item = has_text_items_ ? sql::Type() : offline->ranker().inputs().ItemIdType();
    ExportColumns names;
    std::vector<std::string> columns = {names.Name(as(kBulkUser, column.type), "user_id"),
                                        names.Name(Spool::ColumnAt(kBulkRank), "rank"),
                                        names.Name(as(kBulkItem, item), "item_id"),
                                        names.Name(Spool::ColumnAt(kBulkScore), "score"),
                                        names.Name(Spool::ColumnAt(kBulkReason), "reason")};
    columns.reserve(types.size());
    for (const sql::Column& value : returned) {
      columns.push_back(names.Name(Spool::ColumnAt(columns.size()), value.name));
    }
    notes_.append_range(names.notes());
    return Export{PODIUM_SQL("SELECT {columns} FROM {table}", Join(columns, ", "), spool.table()),
                  std::move(notes_)};
  }

 private:
  [[nodiscard]] FindRecords Records() {
    if (request_.is_as_of) return past_.At(context_.now);
    return std::bind_front(PublishedRecords, std::cref(context_));
  }

  /// Those whose entity is the user.
  [[nodiscard]] std::vector<std::string> UserGroups() const {
    std::vector<std::string> groups;
    if (spec_.learn) groups.push_back(spec_.learn->history);
    if (!spec_.user.empty()) groups.push_back(spec_.user);
    return groups;
  }

  Result<sql::Column> FindIdColumn() {
    const std::vector<sql::Column> columns =
        PODIUM_TRY(engine_.Describe(request_.users.SelectAll()));
    std::vector<std::string> usual = {request_.column.empty() ? "user_id" : request_.column};
    for (const std::string& group : request_.column.empty() ? UserGroups() : decltype(usual)()) {
      usual.push_back(PODIUM_TRY(FindGroup(context_.project, group))->entity.name);
    }
    for (const std::string& name : usual) {
      if (const sql::Column* column = sql::FindColumn(columns, name)) return *column;
    }
    if (columns.size() > 1 || !request_.column.empty()) {
      return Fail(Code::kUsage, Format("--users has no column `{}`", usual.front()),
                  Format("name one of {} with --user-column", Join(sql::NamesOf(columns), ", ")));
    }
    PODIUM_TRY(RequireHeader(columns.front().name));
    return columns.front();
  }

  /// A bare list of ids would lose its first.
  Result<void> RequireHeader(const std::string& header) {
    bool is_id = !header.empty() && IsDigit(header.front());
    const sql::Relation entity =
        PODIUM_RELATION("SELECT {header} AS _entity", sql::QuoteText(header));
    for (const std::string& group : UserGroups()) {
      is_id = is_id || PODIUM_TRY(PODIUM_TRY(Records()(group)).select(entity)).rows() > 0;
    }
    if (!is_id) {
      notes_.push_back(Format("the users are those under the header `{}`", Abbreviate(header, 80)));
      return {};
    }
    return Fail(Code::kUsage,
                Format("--users begins with the id `{}`, not a header", Abbreviate(header, 80)),
                "put the line `user_id` first");
  }

  /// As `RankAll` takes them.
  Result<sql::TempTable> NumberUsers(const sql::Column& column) {
    if (!column.type.children.empty()) {
      return Fail(Code::kUsage, Format("`{}` is {}, not an id", column.name, column.type.ToSql()),
                  "name another column with --user-column");
    }
    const std::string name = sql::QuoteName(column.name);
    std::string id = name + (column.type.kind == sql::Kind::kJson ? " ->> '$'" : "::VARCHAR");
    if (sql::IsReal(column.type)) {
      // Data frames turn integers into doubles as soon as one is missing.
      const std::string whole = PODIUM_SQL("TRY_CAST({name} AS BIGINT)", name);
      id = PODIUM_SQL(
          "CASE WHEN {whole} = {name} THEN {whole}::VARCHAR WHEN isfinite({name}) THEN {id} END",
          whole, name, id);
    }
    PODIUM_TRY(engine_.Set("preserve_insertion_order", "true"));
    const sql::TempTable given = PODIUM_TRY(sql::TempTable::Create(
        engine_, "given", PODIUM_SQL("SELECT {id} AS _user FROM {users}", id, request_.users)));
    if (const int64_t empty = PODIUM_TRY(engine_.Integer(
            PODIUM_SQL("SELECT count(*) FROM {given} WHERE _user IS NULL", given)))) {
      notes_.push_back(Format("left out {} with no `{}`", Counted(empty, "row"), column.name));
    }
    return sql::TempTable::Create(engine_, "users",
                                  PODIUM_SQL(R"(
        SELECT row_number() OVER (ORDER BY min(rowid)) - 1 AS _row, _user
        FROM {given} WHERE _user IS NOT NULL GROUP BY _user ORDER BY _row)",
                                             given));
  }

  Result<std::unique_ptr<OfflineRanker>> OpenRanker() {
    learning::ModelPtr model;
    if (spec_.learn) model = PODIUM_TRY(learning::ReadModel(context_.lake, spec_));
    if (model && request_.is_as_of && model->trained_at > context_.now) {
      notes_.push_back(
          Format("the model in service has learned from events up to {}; `podium "
                 "evaluate` trains one that knows only the past",
                 FormatInstant(model->trained_at)));
    }
    if (model && !model->why_popular.empty()) {
      notes_.push_back("these are the popular items, because " + model->why_popular);
    }
    const bool is_past =
        request_.is_as_of && PODIUM_TRY(operations::LastRunClock(context_.lake)) > context_.now;
    const auto queries = is_past ? OfflineRanker::Queries::kWithheld : OfflineRanker::Queries::kRun;
    auto offline =
        PODIUM_TRY(OfflineRanker::Open(context_, spec_, model, Records(), context_.now, queries));
    notes_.append_range(offline->notes());
    return offline;
  }

  Result<void> AddLists(Spool& spool, std::span<const std::string> users,
                        std::span<const Ranking> lists) {
    size_t rows = 0;
    for (const Ranking& list : lists) {
      rows += list.entries.size();
      cold_starts_ += list.is_cold_start ? 1 : 0;
      empty_lists_ += list.entries.empty() ? 1 : 0;
    }
    size_t user = 0;
    size_t place = 0;
    return spool.Add(rows, [&](std::span<sql::VectorWriter> out, size_t row) {
      for (; place == lists[user].entries.size(); ++user) place = 0;
      const Ranking::Entry& entry = lists[user].entries[place++];
      has_text_items_ |= entry.item.id.is_null;
      out[kBulkUser].SetText(row, users[user]);
      out[kBulkRank].SetInteger(row, place);
      out[kBulkItem].SetText(row, entry.id);
      entry.score ? out[kBulkScore].SetReal(row, *entry.score) : out[kBulkScore].SetNull(row);
      out[kBulkReason].SetText(row, entry.reason);
      for (size_t i = 0; i < entry.returned.size(); ++i) {
        sql::WriteValue(entry.returned[i], out[kFirstReturned + i], row);
      }
    });
  }

  Result<void> AddNotes() {
    if (cold_starts_ > 0) {
      notes_.push_back(Format("nothing is known of {}, who got what a new visitor gets",
                              Counted(cold_starts_, "user")));
    }
    if (empty_lists_ > 0) {
      notes_.push_back(Format("no item is left for {}", Counted(empty_lists_, "user")));
    }
    notes_.append_range(PODIUM_TRY(past_.DescribeGaps(context_.now, "at that time")));
    return {};
  }

  const step::Context& context_;
  sql::Engine& engine_ = context_.engine();
  const project::RankingSpec& spec_;
  const BulkRequest& request_;
  PastGroups past_;
  std::vector<std::string> notes_;
  int64_t cold_starts_ = 0;
  int64_t empty_lists_ = 0;
  bool has_text_items_ = false;  ///< Some id does not fit the items' type.
};

}  // namespace

Result<Export> ExportLists(const step::Context& context, const project::RankingSpec& spec,
                           const BulkRequest& request) {
  return BulkExporter(context, spec, request).Run();
}

}  // namespace podium::serving
