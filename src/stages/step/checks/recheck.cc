#include "stages/step/checks/recheck.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/step/checks/shape.h"
#include "stages/step/gates.h"
#include "stages/step/inputs.h"
#include "tables/lake/changes.h"
#include "tables/lake/types/declared_types.h"
#include "tables/lake/views.h"
#include "tables/state/record_index.h"

namespace podium::step {
namespace {

/// Finding rows by their keys beats a scan while they are at most this share of the table.
constexpr int64_t kRowsPerLookup = 8;

lake::Slices Joined(lake::Slices first, const lake::Slices& second) {
  first.append_range(second);
  return first;
}

Result<sql::Relation> StoredRows(const lake::TableWriter& table, const lake::Slices& rows) {
  return lake::ScanSql(table.services(), table.draft().CurrentSchema(), rows);
}

/// The table's column of that name, if equal values of it are stored alike.
Result<std::optional<sql::Column>> IndexableColumn(const lake::Table& table,
                                                   const std::string& name) {
  const std::vector<sql::Column> columns = table.columns();
  const sql::Column* column = sql::FindColumn(columns, name);
  if (column == nullptr || !PODIUM_TRY(lake::DeclaredTypes::Of(table)).SortsAsStored(name)) {
    return std::nullopt;
  }
  return *column;
}

class Rechecker {
 public:
  Rechecker(const Context& context, const project::Check& check, const CheckShape& shape,
            const lake::TableWriter& table)
      : context_(context), check_(check), shape_(shape), table_(table) {
    std::ranges::remove_copy(check.inputs, std::back_inserter(others_), table.name());
  }

  Result<std::optional<CheckResult>> ByRow(Verdict& verdict) {
    for (const lake::TableName& name : others_) {
      // A view could hide anything from the proof.
      if (context_.project.FindView(name) != nullptr) return std::nullopt;
      const lake::TablePtr other = PODIUM_TRY(context_.lake.Get(name));
      const std::string seen =
          lake::ValueOf(base_.metadata().properties, kCheckedAgainstPrefix + name.ToString());
      if (seen == other->version()) continue;
      if (verdict.failing_rows > 0 || !PODIUM_TRY(HasOnlyGrown(*other, seen))) return std::nullopt;
    }
    if (verdict.failing_rows == 0 && (table_.added().empty() || PODIUM_TRY(PassesOnReferred()))) {
      return Passed();
    }
    PODIUM_TRY(Expose(context_.project, context_.lake, others_));
    const int64_t added = PODIUM_TRY(CountFailing(table_.added()));
    if (added == 0 && verdict.failing_rows == 0) return Passed();
    if (!check_.warn_only) return std::nullopt;
    return Warn(added, verdict);
  }

  /// A group that loses rows can begin to fail, unless the check is that keys are unique.
  Result<std::optional<CheckResult>> ByGroup(bool has_excused_rows) {
    lake::Slices changed = table_.added();
    if (!check_.is_key || has_excused_rows) changed.append_range(PODIUM_TRY(DeletedRows()));
    if (changed.empty()) return Passed();
    std::vector<std::string> key;
    for (const std::string& name : shape_.group) {
      if (const auto column = PODIUM_TRY(IndexableColumn(base_, name))) key.push_back(column->name);
    }
    if (key.empty()) return std::nullopt;
    std::optional<lake::Slices> groups = PODIUM_TRY(
        FindByKey(base_, key, PODIUM_TRY(StoredRows(table_, changed)), CountRows(changed)));
    if (!groups) return std::nullopt;
    for (lake::Slice& slice : *groups) {
      const auto deleted = table_.deleted().find(slice.number);
      if (deleted != table_.deleted().end()) slice.rows -= deleted->second;
    }
    if (PODIUM_TRY(CountFailing(Joined(*groups, table_.added()))) > 0) return std::nullopt;
    return Passed();
  }

 private:
  [[nodiscard]] CheckResult Passed() const { return {.name = check_.name}; }

  [[nodiscard]] Result<lake::Slices> DeletedRows() const {
    const lake::Slices& live = PODIUM_TRY(base_.contents())->live;
    lake::Slices slices;
    for (const auto& [number, rows] : table_.deleted()) {
      slices.emplace_back(live.at(number)).rows &= rows;
    }
    return slices;
  }

  Result<int64_t> CountFailing(const lake::Slices& rows) {
    if (CountRows(rows) == 0) return 0;
    PODIUM_TRY(ExposeStaged(table_, rows));
    return engine_.Integer(PODIUM_SQL("SELECT count(*) FROM ({violations})", violations_));
  }

  /// At least the rows of `table` with a key of the `count` rows of `wanted`. Nothing if a scan
  /// would be as cheap.
  Result<std::optional<lake::Slices>> FindByKey(const lake::Table& table,
                                                const std::vector<std::string>& key,
                                                const sql::Relation& wanted, int64_t count) {
    const lake::RecordIndex index(context_.index_folder, table, key);
    const int64_t most = PODIUM_TRY(table.CountRows()) / kRowsPerLookup;
    if (count > most || !PODIUM_TRY(index.IsUsed())) return std::nullopt;
    lake::Slices found = PODIUM_TRY(index.Find(
        PODIUM_RELATION("SELECT hash({key}) FROM {wanted}", sql::QuoteNames(key), wanted)));
    if (CountRows(found) > most) return std::nullopt;
    return found;
  }

  /// Whether `other` still has all that the check could have read of it at `version`.
  Result<bool> HasOnlyGrown(const lake::Table& other, const std::string& version) {
    if (!shape_.survives_growth) return false;
    const std::optional<lake::Changes> changes = PODIUM_TRY(lake::ChangesSince(other, version));
    if (!changes || changes->gross_removed.empty()) return changes.has_value();
    std::string read = "1";
    for (const sql::Column& column : other.columns()) {
      if (shape_.words.contains(ToLower(column.name))) read += ", " + sql::QuoteName(column.name);
    }
    return PODIUM_TRY(engine_.Integer(PODIUM_SQL(R"(
        SELECT count(*) FROM (
          SELECT {read} FROM {gross_removed} EXCEPT SELECT {read} FROM {gross_added}))",
                                                 read, changes->gross_removed,
                                                 changes->gross_added))) == 0;
  }

  /// The rows of `other` that the added rows seem to refer to.
  Result<std::optional<lake::Slices>> ReferredRows(const lake::Table& other) {
    for (const auto& [left, right] : shape_.equated) {
      for (const auto& [our_name, their_name] : {std::pair(left, right), std::pair(right, left)}) {
        const auto ours = PODIUM_TRY(IndexableColumn(base_, our_name));
        const auto theirs = PODIUM_TRY(IndexableColumn(other, their_name));
        if (!ours || !theirs || !sql::CanMatch(ours->type, theirs->type)) continue;
        const sql::Relation added = PODIUM_TRY(StoredRows(table_, table_.added()));
        const std::string value = sql::QuoteName(ours->name) + "::" + theirs->type.ToSql();
        const sql::Relation wanted = PODIUM_RELATION("SELECT {value} AS {name} FROM {added}", value,
                                                     sql::QuoteName(theirs->name), added);
        return FindByKey(other, {theirs->name}, wanted, CountRows(table_.added()));
      }
    }
    return std::nullopt;
  }

  /// Rows that pass against a part of the other tables pass against all, so the part may be a
  /// guess.
  Result<bool> PassesOnReferred() {
    if (!shape_.survives_growth) return false;
    std::vector<lake::TableName> whole;
    for (const lake::TableName& name : others_) {
      const lake::TablePtr other = PODIUM_TRY(context_.lake.Get(name));
      const std::optional<lake::Slices> part = PODIUM_TRY(ReferredRows(*other));
      if (!part) {
        whole.push_back(name);
        continue;
      }
      const sql::Relation rows = PODIUM_TRY(other->Scan(*part));
      PODIUM_TRY(lake::DefineView(engine_, name, PODIUM_TRY(lake::AsDeclared(*other, rows))));
    }
    if (whole.size() == others_.size()) return false;
    PODIUM_TRY(Expose(context_.project, context_.lake, whole));
    return PODIUM_TRY(CountFailing(table_.added())) == 0;
  }

  /// A warning counts all failing rows, of which `added` are new.
  Result<std::optional<CheckResult>> Warn(int64_t added, Verdict& verdict) {
    int64_t staying = verdict.failing_rows;
    if (staying > 0) staying -= PODIUM_TRY(CountFailing(PODIUM_TRY(DeletedRows())));
    if (staying < 0) return std::nullopt;

    lake::Slices files = staying > 0 ? PODIUM_TRY(table_.SurvivingRows()) : lake::Slices();
    std::ranges::stable_partition(files, [&](const lake::Slice& slice) {
      return std::ranges::contains(verdict.sampled_files, HashHex(slice.file->path));
    });
    Verdict next{.failing_rows = staying + added};
    CheckResult result = Violated(check_.name, next.failing_rows);
    PODIUM_TRY(Sample(files, staying, result, next));
    PODIUM_TRY(Sample(table_.added(), next.failing_rows, result, next));
    if (next.failing_rows > 0) result.status = CheckResult::Status::kWarned;
    verdict = std::move(next);
    return result;
  }

  /// Goes through the files until the result has its samples, or all of its first `count` rows.
  Result<void> Sample(const lake::Slices& files, int64_t count, CheckResult& result,
                      Verdict& verdict) {
    for (const lake::Slice& slice : files) {
      const int64_t lacking = std::min(count, kSampleRows) - std::ssize(result.samples);
      if (lacking <= 0) break;
      PODIUM_TRY(ExposeStaged(table_, {slice}));
      const std::vector<std::string> rows = PODIUM_TRY(JsonRows(
          engine_, PODIUM_SQL("FROM ({violations}) LIMIT {lacking}", violations_, lacking)));
      if (!rows.empty()) verdict.sampled_files.push_back(HashHex(slice.file->path));
      result.samples.append_range(rows);
    }
    return {};
  }

  const Context& context_;
  const project::Check& check_;
  const CheckShape& shape_;
  const lake::TableWriter& table_;
  const lake::Table& base_ = *table_.base();
  sql::Engine& engine_ = context_.engine();
  std::string violations_ = ViolationsSql(check_, table_.name());
  std::vector<lake::TableName> others_;
};

}  // namespace

Result<void> ExposeStaged(const lake::TableWriter& table, const lake::Slices& rows) {
  const auto types =
      PODIUM_TRY(lake::DeclaredTypes::FromJson(table.Property(lake::kDeclaredTypesProperty)));
  return lake::DefineView(table.services().engine, table.name(),
                          types.Restore(PODIUM_TRY(StoredRows(table, rows)), table.columns()));
}

Result<std::optional<CheckResult>> Recheck(const Context& context, const project::Check& check,
                                           const lake::TableWriter& table, bool has_excused_rows,
                                           Verdict& verdict) {
  sql::Engine& engine = context.engine();
  // Elsewhere each statement is a job, which costs more than the rows that it would spare.
  if (!engine.executor().capabilities().uses_local_caches) return std::nullopt;
  const auto shape = PODIUM_TRY(engine.Memo<const CheckShape>(
      Format("check-shape {} {}", table.name().ToString(), check.sql.text),
      [&] { return ShapeOf(engine, check, table.name()); }));
  Rechecker rechecker(context, check, *shape, table);
  if (shape->scope == CheckShape::Scope::kRow) return rechecker.ByRow(verdict);
  if (shape->scope == CheckShape::Scope::kTable || verdict.failing_rows > 0) return std::nullopt;
  return rechecker.ByGroup(has_excused_rows);
}

}  // namespace podium::step
