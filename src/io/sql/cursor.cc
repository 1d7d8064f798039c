#include "io/sql/cursor.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/sql/engine_state.h"
#include "io/sql/executor.h"
#include "io/sql/handles.h"

namespace podium::sql {
namespace {

struct StreamingCursor : Cursor {
  [[nodiscard]] const std::vector<Column>& columns() const override { return outputs; }

  Result<const Batch*> Next() override {
    chunk = Chunk(duckdb_fetch_chunk(result.get()));
    if (chunk.get() != nullptr) return &batch.emplace(chunk.get(), outputs);
    if (const char* report = duckdb_result_error(result.address())) return SqlError(report);
    return nullptr;
  }

  Connection connection;
  Prepared statement;
  QueryResult result;
  std::vector<Column> outputs;
  Chunk chunk;
  std::optional<Batch> batch;
};

/// Prepares the last statement of `sql` after running those before it: PIVOT expands to several.
Result<Prepared> PrepareLast(duckdb_connection connection, const std::string& sql) {
  Owned<duckdb_extracted_statements, duckdb_destroy_extracted> statements;
  const idx_t count = duckdb_extract_statements(connection, sql.c_str(), statements.address());
  if (const char* report = duckdb_extract_statements_error(statements.get()))
    return SqlError(report);
  for (idx_t i = 0; i < count; ++i) {
    Prepared statement;
    if (duckdb_prepare_extracted_statement(connection, statements.get(), i, statement.address()) ==
        DuckDBError) {
      return SqlError(duckdb_prepare_error(statement.get()));
    }
    if (i + 1 == count) return statement;
    if (duckdb_prepared_statement_type(statement.get()) == DUCKDB_STATEMENT_TYPE_LOAD) {
      return Fail(Code::kUsage, "a query cannot load or install extensions");
    }
    PODIUM_TRY(RunPrepared(statement));
  }
  return Fail(Code::kUsage, "the query is empty");
}

/// Tables are views here, so such a statement fails to bind, with a message that would mislead.
bool StartsLikeAChange(std::string_view sql) {
  const std::string start = ToLower(Trim(sql).substr(0, 8));
  return std::ranges::any_of(std::array{"insert", "update", "delete", "truncate", "merge"},
                             [&](const char* verb) { return start.starts_with(verb); });
}

bool OnlyReads(const Prepared& statement) {
  const duckdb_statement_type type = duckdb_prepared_statement_type(statement.get());
  return type == DUCKDB_STATEMENT_TYPE_SELECT || type == DUCKDB_STATEMENT_TYPE_EXPLAIN ||
         type == DUCKDB_STATEMENT_TYPE_COPY;
}

}  // namespace

Result<std::unique_ptr<Cursor>> Engine::OpenCursor(const std::string& given) {
  const std::string sql = PODIUM_TRY(executor().Localize(given));
  state_->FitMemory();
  auto cursor = std::make_unique<StreamingCursor>();
  cursor->connection = PODIUM_TRY(Connect(database()));
  Result<Prepared> statement = PrepareLast(cursor->connection.get(), sql);
  if (statement ? !OnlyReads(*statement) : StartsLikeAChange(sql)) {
    return Fail(Code::kUsage, "only queries can run here",
                "tables are defined by podium.yaml and models/, and changed by `podium run`");
  }
  cursor->statement = PODIUM_TRY(std::move(statement));
  if (duckdb_execute_prepared_streaming(cursor->statement.get(), cursor->result.address()) ==
      DuckDBError) {
    return SqlError(duckdb_result_error(cursor->result.address()));
  }
  cursor->outputs = ResultColumns(cursor->result);
  for (const Column& column : cursor->outputs) {
    if (column.type.IsReadable()) continue;
    return Fail(Code::kUnsupported, Format("cannot show the type of column `{}`", column.name),
                "cast it to VARCHAR");
  }
  return cursor;
}

}  // namespace podium::sql
