#include "backends/spark/cluster.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::spark {
namespace {

using Kind = Relation::Kind;

/// A task that only writes takes this many times the rows, so that files are large enough.
constexpr int64_t kWriteTaskFactor = 4;

/// A statement that starts with some words, of which `?` stands for a table's name.
struct Match {
  std::string name;
  std::string rest;
};

std::optional<Match> MatchStart(const std::string& statement, std::span<const sql::Token> tokens,
                                std::initializer_list<std::string_view> words) {
  if (tokens.size() < words.size()) return {};
  Match match{.rest = statement.substr(tokens[words.size() - 1].end())};
  for (size_t i = 0; const std::string_view word : words) {
    const sql::Token& token = tokens[i++];
    if (word == "?") {
      match.name = ToLower(token.Name());
    } else if (!token.Is(word)) {
      return {};
    }
  }
  return match;
}

bool StartsQuery(const sql::Token& token) {
  return token.Is("SELECT") || token.Is("FROM") || token.Is("WITH") || token.Is("(");
}

std::string CountOf(const Parts& parts) {
  int64_t rows = 0;
  for (const Part& part : parts) rows += part.rows;
  return PODIUM_SQL("SELECT {rows}", rows);
}

/// Spark has no function for Iceberg's buckets or truncation, so tasks deal those out alone.
Arrangement ByPartition(const iceberg::TableMetadata& table) {
  using enum iceberg::Transform::Kind;
  Arrangement arrangement;
  for (const iceberg::PartitionField& field : table.DefaultSpec().fields) {
    const iceberg::Transform::Kind kind = field.transform.kind;
    if (kind == kBucket || kind == kTruncate || kind == kVoid) continue;
    arrangement.together.push_back(
        Json::Object({{"column", table.CurrentSchema().FindById(field.source_id)->name},
                      {"transform", field.transform.ToString()}}));
  }
  return arrangement;
}

}  // namespace

Result<std::unique_ptr<Cluster>> Cluster::Start(const Setup& setup, sql::Engine& engine) {
  std::unique_ptr<Cluster> cluster(new Cluster(engine));
  cluster->jobs_ = PODIUM_TRY(Jobs::Start(setup, engine, cluster->relations_));
  return cluster;
}

Result<Relation> Cluster::Stage(const std::string& query, const Arrangement& arrangement) {
  Relation staged{.columns = PODIUM_TRY(engine_.Describe(query))};
  const Relation* whole = relations_.Whole(query);
  if (whole != nullptr && whole->kind == Kind::kStaged) {
    staged.parts = whole->parts;
    for (Part& part : staged.parts) part.shard = 0;
  } else {
    staged.parts = PODIUM_TRY(jobs_->Run(query, staged.columns, arrangement));
  }
  return staged;
}

Result<std::string> Cluster::Define(Relation relation, const std::string& view) {
  if (relation.name.empty()) relation.name = engine_.UniqueName("rows");
  PODIUM_TRY(engine_.Execute(
      Format("CREATE OR REPLACE VIEW {} AS {}", relation.name,
             view.empty() ? ReadSql(relation.parts, relation.columns) : "FROM " + view)));
  return Format("(FROM {})", relations_.Add(std::move(relation)).name);
}

Result<std::string> Cluster::Localize(const std::string& statement) {
  const std::vector<sql::Token> tokens = sql::Tokenize(statement);
  if (!tokens.empty() && StartsQuery(tokens.front())) {
    if (!Takes(statement)) return statement;
    const Relation result = PODIUM_TRY(Stage(statement));
    return ReadSql(result.parts, result.columns, true);
  }
  const auto match = [&](std::initializer_list<std::string_view> words) {
    return MatchStart(statement, tokens, words);
  };
  const auto kept = [&](const std::optional<Match>& found) {
    return found ? relations_.Find(found->name) : nullptr;
  };
  if (const auto it = match({"CREATE", "TEMP", "TABLE", "?", "AS"}))
    return CreateTable(it->name, it->rest);
  if (const auto it = match({"CREATE", "TABLE", "?", "AS"})) return CreateTable(it->name, it->rest);
  if (const auto it = match({"INSERT", "INTO", "?"}); kept(it)) return Insert(*kept(it), it->rest);
  if (const auto it = match({"DELETE", "FROM", "?", "WHERE"}); kept(it))
    return Delete(*kept(it), it->rest);
  if (const auto it = match({"DROP", "TABLE", "?"}); kept(it)) {
    relations_.Remove(it->name);
    return "DROP VIEW " + it->name;
  }
  return statement;
}

Result<std::string> Cluster::CreateTable(const std::string& name, const std::string& query) {
  Relation table = PODIUM_TRY(Stage(query));
  table.name = name;
  std::string count = CountOf(table.parts);
  PODIUM_TRY(Define(std::move(table)));
  return count;
}

Result<std::string> Cluster::Insert(Relation table, const std::string& query) {
  PODIUM_CHECK(table.kind == Kind::kStaged);
  const Parts added = PODIUM_TRY(jobs_->Run(query, table.columns));
  table.parts.append_range(added);
  PODIUM_TRY(Define(std::move(table)));
  return CountOf(added);
}

/// Few rows go, so the table becomes a view that leaves them out.
Result<std::string> Cluster::Delete(const Relation& table, const std::string& predicate) {
  const std::string name = table.name;
  const int64_t rows = PODIUM_TRY(engine_.Integer(
      PODIUM_SQL("SELECT count(*) FROM {name} WHERE {predicate}", name, predicate)));
  if (rows == 0) return "SELECT 0";
  Relation before = table;
  before.name.clear();
  const std::string view = before.query;
  const std::string rest = Format("(FROM {} WHERE ({}) IS NOT TRUE)",
                                  PODIUM_TRY(Define(std::move(before), view)), predicate);
  PODIUM_TRY(Define({.kind = Kind::kView, .name = name, .query = rest}, rest));
  return PODIUM_SQL("SELECT {rows}", rows);
}

void Cluster::NoteFunction(const std::string& name, std::weak_ptr<sql::Portable> function) {
  relations_.AddFunction(name, std::move(function));
}

void Cluster::NoteView(const std::string& name, const std::string& relation) {
  relations_.Add({.kind = Kind::kView, .name = ToLower(name), .query = relation});
}

Result<std::string> Cluster::Shard(const std::string& relation, const std::string& key,
                                   int64_t rows) {
  const int64_t count = key.empty() ? 0 : (rows / jobs_->rows_per_task()) + 1;
  std::string query = "FROM " + relation;
  // Every shard must come from Spark's hash, which is not the engine's.
  if (count > 1 && !Takes(query)) query = "FROM " + PODIUM_TRY(Define(PODIUM_TRY(Stage(query))));
  Relation sharded;
  if (count > 1 && Takes(query)) {
    sharded = PODIUM_TRY(Stage(
        PODIUM_SQL("SELECT *, hash(({key})::VARCHAR) % {count} AS podium_shard FROM ({query})", key,
                   count, query),
        {.by_last_column = true}));
    sharded.columns.pop_back();
  } else {
    sharded = PODIUM_TRY(Stage(query));
  }
  sharded.shards = static_cast<int>(count);
  return Define(std::move(sharded));
}

Result<std::string> Cluster::InTasks(const std::string& query) {
  std::vector<sql::Column> columns = PODIUM_TRY(engine_.Describe(query));
  std::optional<TaskResult> result = PODIUM_TRY(jobs_->RunInTasks(query, jobs_->rows_per_task()));
  if (!result) return "(" + query + ")";
  return Define({.columns = std::move(columns), .parts = std::move(result->parts)});
}

Result<std::string> Cluster::Substitute(const std::string& query, const std::string& own_dialect) {
  return Define({.kind = Kind::kView, .query = query, .spark_query = own_dialect}, query);
}

Result<std::string> Cluster::Scan(lake::Services services, const iceberg::Schema& schema,
                                  const lake::Slices& slices, lake::Positions positions) {
  const std::string rows = PODIUM_TRY(lake::ScanFilesSql(services, schema, slices, positions));
  return Define({.kind = Kind::kScan,
                 .columns = PODIUM_TRY(engine_.Describe("FROM " + rows)),
                 .scan = TableScan(services, schema, slices, positions)},
                rows);
}

bool Cluster::Takes(const std::string& query) const { return relations_.HasRowsFor(query); }

Result<std::vector<iceberg::DataFile>> Cluster::Write(const iceberg::TableMetadata& table,
                                                      const std::string& query,
                                                      const lake::WriteOrder& order) {
  // A compaction's one ordered file takes one task.
  if (order.sibling) return PODIUM_TRY(jobs_->RunInTasks(query, INT64_MAX, order)).value().files;
  const std::string rows = PODIUM_TRY(Define(PODIUM_TRY(Stage(query, ByPartition(table)))));
  const int64_t rows_per_task = jobs_->rows_per_task() * kWriteTaskFactor;
  return PODIUM_TRY(jobs_->RunInTasks("FROM " + rows, rows_per_task, order)).value().files;
}

}  // namespace podium::spark
