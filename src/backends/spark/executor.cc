#include "backends/spark/executor.h"

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"
#include "io/sql/sql_format.h"

namespace podium::spark {
namespace {

/// A task that only writes takes this many times the rows, so that files are large enough.
constexpr int64_t kWriteTaskFactor = 4;

bool IsQuery(const std::string& statement) {
  const std::vector<sql::Token> tokens = sql::Tokenize(statement);
  if (tokens.empty()) return false;
  const sql::Token& first = tokens.front();
  return first.Is("SELECT") || first.Is("FROM") || first.Is("WITH") || first.Is("(");
}

int64_t CountRows(const Parts& parts) {
  int64_t rows = 0;
  for (const Part& part : parts) rows += part.rows;
  return rows;
}

/// Spark has no function for Iceberg's buckets or truncation, so tasks deal those out alone.
Distribution ByPartition(const iceberg::TableMetadata& table) {
  using enum iceberg::Transform::Kind;
  Distribution distribution;
  for (const iceberg::PartitionField& field : table.DefaultSpec().fields) {
    const iceberg::Transform::Kind kind = field.transform.kind;
    if (kind == kBucket || kind == kTruncate || kind == kVoid) continue;
    distribution.together.push_back(
        Json::Object({{"column", table.CurrentSchema().FindById(field.source_id)->name},
                      {"transform", field.transform.ToString()}}));
  }
  return distribution;
}

}  // namespace

Result<Dataset> SparkExecutor::Stage(const std::string& query, const Distribution& distribution) {
  Dataset staged{.columns = PODIUM_TRY(engine_.Describe(query))};
  const Dataset* whole = datasets_.Whole(query);
  if (whole != nullptr && whole->IsStaged()) {
    staged.parts = whole->parts;
    for (Part& part : staged.parts) part.shard = 0;
  } else {
    staged.parts = PODIUM_TRY(jobs_.Run(query, staged.columns, distribution));
  }
  return staged;
}

Result<sql::Relation> SparkExecutor::Define(Dataset dataset, const sql::Relation& rows) {
  if (dataset.name.empty()) dataset.name = engine_.UniqueName("rows");
  const std::string query =
      rows.empty() ? ReadSql(dataset.parts, dataset.columns) : rows.SelectAll();
  PODIUM_TRY(
      engine_.Execute(PODIUM_SQL("CREATE OR REPLACE VIEW {name} AS {query}", dataset.name, query)));
  sql::Relation named = PODIUM_RELATION("FROM {name}", dataset.name);
  datasets_.Add(std::move(dataset));
  return named;
}

Result<std::string> SparkExecutor::Localize(const std::string& statement) {
  if (!IsQuery(statement) || !Distributes(statement)) return statement;
  const Dataset result = PODIUM_TRY(Stage(statement));
  return ReadSql(result.parts, result.columns, true);
}

Result<int64_t> SparkExecutor::CreateTable(const sql::Relation& table, const std::string& query,
                                           sql::Visibility /*visibility*/) {
  Dataset staged = PODIUM_TRY(Stage(query));
  staged.name = ToLower(table.text());
  const int64_t rows = CountRows(staged.parts);
  PODIUM_TRY(Define(std::move(staged)));
  return rows;
}

Result<int64_t> SparkExecutor::Insert(const sql::Relation& table, const std::string& query) {
  const Dataset* kept = datasets_.Find(ToLower(table.text()));
  if (kept == nullptr) return engine_.embedded().Insert(table, query);
  PODIUM_CHECK(kept->IsStaged());
  Dataset grown = *kept;
  const Parts added = PODIUM_TRY(jobs_.Run(query, grown.columns));
  grown.parts.append_range(added);
  PODIUM_TRY(Define(std::move(grown)));
  return CountRows(added);
}

/// Few rows go, so the table becomes a view that leaves them out.
Result<int64_t> SparkExecutor::Delete(const sql::Relation& table, const std::string& predicate) {
  const Dataset* kept = datasets_.Find(ToLower(table.text()));
  if (kept == nullptr) return engine_.embedded().Delete(table, predicate);
  const int64_t rows = PODIUM_TRY(engine_.Integer(
      PODIUM_SQL("SELECT count(*) FROM {table} WHERE {predicate}", table, predicate)));
  if (rows == 0) return rows;
  Dataset unnamed = *kept;
  unnamed.name.clear();
  const sql::Relation before = PODIUM_TRY(Define(std::move(unnamed), kept->view));
  const sql::Relation rest =
      PODIUM_RELATION("FROM {before} WHERE ({predicate}) IS NOT TRUE", before, predicate);
  PODIUM_TRY(Define({.name = kept->name, .view = rest}, rest));
  return rows;
}

Result<void> SparkExecutor::DropTable(const sql::Relation& table) {
  if (!datasets_.Remove(ToLower(table.text()))) return engine_.embedded().DropTable(table);
  return engine_.Execute(PODIUM_SQL("DROP VIEW {table}", table));
}

void SparkExecutor::NoteFunction(const std::string& name,
                                 const std::weak_ptr<sql::Portable>& function) {
  datasets_.AddFunction(name, function);
}

void SparkExecutor::NoteView(const std::string& qualified_name, const sql::Relation& rows) {
  datasets_.Add({.name = ToLower(qualified_name), .view = rows});
}

Result<sql::Relation> SparkExecutor::Shard(const sql::Relation& rows, const std::string& key,
                                           int64_t total) {
  const int64_t count = key.empty() ? 0 : (total / jobs_.rows_per_task()) + 1;
  std::string query = rows.SelectAll();
  // Every shard must come from Spark's hash, which is not the engine's.
  if (count > 1 && !Distributes(query)) {
    query = PODIUM_TRY(Define(PODIUM_TRY(Stage(query)))).SelectAll();
  }
  const bool deals = count > 1 && Distributes(query);
  if (deals) {
    query = PODIUM_SQL("SELECT *, hash(({key})::VARCHAR) % {count} AS podium_shard FROM ({query})",
                       key, count, query);
  }
  Dataset sharded = PODIUM_TRY(Stage(query, {.by_last_column = deals}));
  if (deals) sharded.columns.pop_back();
  sharded.shards = static_cast<int>(count);
  return Define(std::move(sharded));
}

Result<sql::Relation> SparkExecutor::InTasks(const std::string& query) {
  std::vector<sql::Column> columns = PODIUM_TRY(engine_.Describe(query));
  std::optional<TaskResult> result = PODIUM_TRY(jobs_.RunInTasks(query, jobs_.rows_per_task()));
  if (!result) return sql::Relation::Query(query);
  return Define({.columns = std::move(columns), .parts = std::move(result->parts)});
}

Result<sql::Relation> SparkExecutor::Substitute(const sql::Relation& rows,
                                                const std::string& own_dialect) {
  return Define({.view = rows, .spark_query = own_dialect}, rows);
}

Result<sql::Relation> SparkExecutor::Scan(lake::Services services, const iceberg::Schema& schema,
                                          const lake::Slices& slices, lake::Positions positions) {
  const sql::Relation rows = PODIUM_TRY(lake::ScanFilesSql(services, schema, slices, positions));
  return Define({.columns = PODIUM_TRY(engine_.Describe(rows.SelectAll())),
                 .scan = TableScan(services, schema, slices, positions)},
                rows);
}

Result<std::vector<iceberg::DataFile>> SparkExecutor::Write(const iceberg::TableMetadata& table,
                                                            const std::string& query,
                                                            const lake::WriteOrder& order) {
  // A compaction's one ordered file takes one task.
  if (order.sibling) return PODIUM_TRY(jobs_.RunInTasks(query, INT64_MAX, order)).value().files;
  const sql::Relation rows = PODIUM_TRY(Define(PODIUM_TRY(Stage(query, ByPartition(table)))));
  const int64_t rows_per_task = jobs_.rows_per_task() * kWriteTaskFactor;
  return PODIUM_TRY(jobs_.RunInTasks(rows.SelectAll(), rows_per_task, order)).value().files;
}

}  // namespace podium::spark
