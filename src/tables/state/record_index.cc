#include "tables/state/record_index.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/repeats.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "tables/lake/read/pruning.h"

namespace podium::lake {
namespace {

constexpr std::chrono::days kUnusedIndexAge{30};

/// Opening another file costs about as much as reading this many rows.
constexpr int64_t kRowsReadPerFileOpened = 1000;

/// Reading fewer rows costs less than the statements that an index takes. Tests lower it.
int64_t LeastIndexedRows() {
  const char* given = std::getenv("PODIUM_LEAST_INDEXED_ROWS");
  return given != nullptr ? std::strtoll(given, nullptr, 10) : 10'000;
}

std::string TableFolder(const std::string& root, const TableName& table) {
  return root + "/" + table.ToString();
}

std::vector<std::filesystem::path> Children(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(folder, problem);
       !problem && entry != std::filesystem::directory_iterator(); entry.increment(problem)) {
    paths.push_back(entry->path());
  }
  return paths;
}

/// A table's folder may hold other state too.
std::vector<std::filesystem::path> IndexesIn(const std::filesystem::path& table_folder) {
  std::vector<std::filesystem::path> paths = Children(table_folder);
  std::erase_if(paths, [](const std::filesystem::path& path) {
    const std::string name = path.filename();
    return name.size() != 16 || name.find_first_not_of("0123456789abcdef") != std::string::npos;
  });
  return paths;
}

std::string FieldIdentity(const iceberg::Field& field) {
  return Format(" {}:{}", field.id, iceberg::TypeName(field.type));
}

Result<std::vector<uint64_t>> ReadSortedHashes(sql::Engine& engine, const std::string& query) {
  std::vector<uint64_t> hashes;
  PODIUM_TRY(engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (!batch[0].IsNull(row)) hashes.push_back(batch[0].At<uint64_t>(row));
    }
  }));
  std::ranges::sort(hashes);
  return hashes;
}

std::vector<std::string> QuotedColumns(const Table& table,
                                       const std::vector<std::string>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::string& column : columns) {
    PODIUM_CHECK(table.schema().Find(column) != nullptr);
    names.push_back(sql::QuoteName(column));
  }
  return names;
}

Result<std::vector<HashedRow>> FindIn(IndexFolder<IndexEntry>& folder,
                                      std::span<const uint64_t> hashes) {
  const auto found = PODIUM_TRY(folder.Find(hashes));
  std::vector<HashedRow> rows;
  rows.reserve(found.size());
  for (const auto& [entry, position] : found) rows.push_back({entry.hash, position});
  return rows;
}

Result<Slices> SlicesOfRows(const Table& table, const RowsByFile& rows) {
  const Slices& live = PODIUM_TRY(table.contents())->live;
  Slices slices;
  slices.reserve(rows.size());
  for (const auto& [number, own] : rows) slices.emplace_back(live[number]).rows &= own;
  return slices;
}

}  // namespace

// The engine's hash may differ between its versions, and between types. A table that is made again
// may have other rows in files of the same names.
RecordIndex::RecordIndex(const Table& table, std::string root,
                         const std::vector<std::string>& expressions)
    : table_(table),
      root_(std::move(root)),
      identity_(sql::Engine::Version() + table.metadata().uuid) {
  key_.reserve(expressions.size());
  for (const std::string& expression : expressions) key_.push_back(Adopt(expression));
}

RecordIndex::RecordIndex(const std::string& root, const Table& table,
                         const std::vector<std::string>& columns)
    : RecordIndex(table, root, QuotedColumns(table, columns)) {}

RecordIndex RecordIndex::OnExpressions(const std::string& root, const Table& table,
                                       const std::vector<std::string>& expressions) {
  return {table, root, expressions};
}

RecordIndex RecordIndex::Where(const std::string& condition) const {
  PODIUM_CHECK(condition_.empty());
  RecordIndex index = *this;
  index.identity_ += " where";
  index.condition_ = index.Adopt(condition);
  return index;
}

RecordIndex RecordIndex::InFiles(iceberg::Filter filter) const {
  RecordIndex index = *this;
  index.files_ = std::move(filter);
  return index;
}

RecordIndex RecordIndex::ReadOnly() const {
  RecordIndex index = *this;
  index.is_writable_ = false;
  return index;
}

/// Adds `expression` to the identity, and gives it in a form that raises no error.
std::string RecordIndex::Adopt(const std::string& expression) {
  const std::vector<iceberg::Field>& fields = table_.schema().fields;
  const std::string text = ToLower(expression);
  const auto quoted = [](const iceberg::Field& field) {
    return ToLower(sql::QuoteName(field.name));
  };
  if (const auto column = std::ranges::find(fields, text, quoted); column != fields.end()) {
    identity_ += FieldIdentity(*column);
    return expression;
  }
  identity_ += Format(" ({}){}", expression.size(), expression);
  for (const iceberg::Field& field : fields) {
    if (text.contains(quoted(field))) identity_ += quoted(field) + FieldIdentity(field);
  }
  // Only DuckDB has the macro, and another executor builds no index.
  const bool is_duckdb = table_.services().engine.executor().capabilities().runs_duckdb_sql;
  return (is_duckdb ? "safe_try(" : "(") + expression + ")";
}

std::string RecordIndex::Path(std::string_view kind) const {
  return TableFolder(root_, table_.name()) + "/" + HashHex(identity_ + std::string(kind));
}

Result<IndexFolder<IndexEntry>> RecordIndex::OpenFolder() const {
  const Slices& live = PODIUM_TRY(table_.contents())->live;
  IndexFolder<IndexEntry>::Indexer indexer;
  if (is_writable_) indexer = std::bind_front(&RecordIndex::Index, this);
  IndexFolder<IndexEntry> folder(Path(), live, std::move(indexer));
  if (files_) folder.Restrict(PODIUM_TRY(SearchedRows()));
  return folder;
}

Result<Slices> RecordIndex::SearchedRows() const {
  if (files_) return SlicesMatching(table_, *files_);
  return PODIUM_TRY(table_.contents())->live;
}

Result<sql::Relation> RecordIndex::ScanIndexed(const Slices& slices) const {
  sql::Relation rows = PODIUM_TRY(table_.Scan(slices, Positions::kInclude));
  if (condition_.empty() || slices.empty()) return rows;
  return PODIUM_RELATION("FROM {rows} WHERE {condition}", rows, condition_);
}

std::string RecordIndex::HashSql() const { return "hash(" + Join(key_, ", ") + ")"; }

void RecordIndex::Forget(const std::string& root, const TableName& table) {
  std::error_code ignored;
  for (const std::filesystem::path& index : IndexesIn(TableFolder(root, table))) {
    std::filesystem::remove_all(index, ignored);
  }
}

void RecordIndex::RemoveUnused(const std::string& root, const std::vector<TableName>& tables) {
  namespace fs = std::filesystem;
  std::set<std::string> names;
  for (const TableName& table : tables) names.insert(table.ToString());
  const fs::file_time_type oldest = fs::file_time_type::clock::now() - kUnusedIndexAge;
  std::error_code ignored;
  for (const fs::path& table : Children(root)) {
    // Other state lies beside the tables' folders, whose names are SPACE.NAME.
    const std::string name = table.filename();
    if (!name.contains('.') || name.starts_with('.')) continue;
    if (!names.contains(name)) fs::remove_all(table, ignored);
    for (const fs::path& index : IndexesIn(table)) {
      if (fs::last_write_time(index, ignored) < oldest) fs::remove_all(index, ignored);
    }
  }
}

Result<bool> RecordIndex::IsUsed() const {
  if (!table_.services().engine.executor().capabilities().uses_local_caches) return false;
  // Small files are then held in memory.
  const int64_t per_file = sql::IsRepeating(table_.services().engine) ? kRowsReadPerFileOpened / 10
                                                                      : kRowsReadPerFileOpened;
  int64_t rows = -per_file;
  for (const Slice& slice : PODIUM_TRY(table_.contents())->live) {
    rows += slice.file->record_count + per_file;
  }
  return std::max<int64_t>(rows, 0) >= LeastIndexedRows();
}

Result<void> RecordIndex::Update() const {
  if (!is_writable_ || !PODIUM_TRY(IsUsed())) return {};
  return PODIUM_TRY(OpenFolder()).Update();
}

Result<void> RecordIndex::Index(const Slices& files,
                                const IndexFolder<IndexEntry>::AddEntry& add) const {
  const sql::Relation rows = PODIUM_TRY(table_.Scan(files, Positions::kInclude));
  const std::string hash = HashSql();
  const std::string is_indexed = condition_.empty() ? "true" : condition_;
  return table_.services().engine.ForEachBatch(
      PODIUM_SQL("SELECT {hash}, _position, {is_indexed} FROM {rows}", hash, is_indexed, rows),
      [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row) {
          if (batch[2].IsNull(row) || !batch[2].At<bool>(row)) continue;
          add({.hash = batch[0].At<uint64_t>(row)}, batch[1].At<int64_t>(row));
        }
      });
}

Result<std::vector<HashedRow>> RecordIndex::FindPositions(std::span<const uint64_t> hashes) const {
  PODIUM_CHECK(is_writable_);
  if (hashes.empty()) return {};
  IndexFolder<IndexEntry> folder = PODIUM_TRY(OpenFolder());
  return FindIn(folder, hashes);
}

Result<Slices> RecordIndex::FindSlices(std::vector<uint64_t> sorted_hashes) const {
  sorted_hashes.erase(std::ranges::unique(sorted_hashes).begin(), sorted_hashes.end());
  if (sorted_hashes.empty()) return {};
  IndexFolder<IndexEntry> folder = PODIUM_TRY(OpenFolder());
  Slices slices = PODIUM_TRY(SlicesAt(table_, PODIUM_TRY(FindIn(folder, sorted_hashes))));
  if (!is_writable_) slices.append_range(folder.Uncovered());
  return slices;
}

Result<std::vector<uint64_t>> RecordIndex::SortedHashes(const sql::Relation& rows) const {
  const std::string hash = HashSql();
  return ReadSortedHashes(table_.services().engine,
                          PODIUM_SQL("SELECT {hash} FROM {rows}", hash, rows));
}

Result<Slices> RecordIndex::Find(const sql::Relation& hashes) const {
  sql::Engine& engine = table_.services().engine;
  if (PODIUM_TRY(IsUsed()))
    return FindSlices(PODIUM_TRY(ReadSortedHashes(engine, hashes.SelectAll())));
  const sql::Relation rows = PODIUM_TRY(ScanIndexed(PODIUM_TRY(SearchedRows())));
  const std::string hash = HashSql();
  RowsByFile found;
  PODIUM_TRY(ReadPositions(engine,
                           PODIUM_SQL(R"(
      SELECT _position FROM (SELECT _position, {hash} AS _podium_hash FROM {rows})
      WHERE _podium_hash IN (FROM {hashes}))",
                                      hash, rows, hashes),
                           found));
  return SlicesOfRows(table_, found);
}

Result<sql::Relation> RecordIndex::Lookup(const sql::Relation& wanted) const {
  return Matching(PODIUM_TRY(Candidates(wanted)), wanted);
}

Result<Slices> RecordIndex::Candidates(const sql::Relation& wanted) const {
  if (!PODIUM_TRY(IsUsed())) return SearchedRows();
  return FindSlices(PODIUM_TRY(SortedHashes(wanted)));
}

Result<sql::Relation> RecordIndex::Matching(const Slices& candidates,
                                            const sql::Relation& wanted) const {
  sql::Relation rows = PODIUM_TRY(ScanIndexed(candidates));
  if (candidates.empty()) return rows;

  std::vector<std::string> names;
  std::vector<std::string> parts;
  for (const std::string& part : key_) {
    names.push_back(Format("_podium_key{}", names.size()));
    parts.push_back(part + " AS " + names.back());
  }
  const std::string key = Join(parts, ", ");
  const std::string same = SameValues(names, "found", "wanted");
  const std::string columns = sql::QuoteNames(sql::NamesOf(table_.columns()), "found.");
  return PODIUM_RELATION(R"(
      SELECT {columns}, found._position FROM (SELECT *, {key} FROM {rows}) AS found
      SEMI JOIN (SELECT {key} FROM {wanted}) AS wanted ON {same})",
                         columns, key, rows, wanted, same);
}

Result<Slices> SlicesAt(const Table& table, std::span<const HashedRow> rows) {
  std::vector<int64_t> positions;
  positions.reserve(rows.size());
  for (const HashedRow& row : rows) positions.push_back(row.position);
  std::ranges::sort(positions);
  RowsByFile by_file;
  for (const int64_t position : positions) {
    by_file[static_cast<uint32_t>(position >> 32)].Add(static_cast<uint32_t>(position));
  }
  return SlicesOfRows(table, by_file);
}

std::string SameValues(const std::vector<std::string>& columns, std::string_view left,
                       std::string_view right) {
  return JoinEach(columns, " AND ", [&](const std::string& column) {
    return PODIUM_SQL("{left}.{column} IS NOT DISTINCT FROM {right}.{column}", left, right,
                      sql::QuoteName(column));
  });
}

}  // namespace podium::lake
