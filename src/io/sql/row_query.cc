#include "io/sql/row_query.h"

#include <algorithm>
#include <mutex>

#include "io/sql/function.h"
#include "io/sql/handles.h"

namespace podium::sql {
namespace {

class GivenRows : public RowSource {
 public:
  explicit GivenRows(std::vector<Column> columns) : columns_(std::move(columns)) {}

  void Give(size_t rows, const RowQuery::Write& write) {
    next_ = 0;
    end_ = rows;
    write_ = &write;
  }

  [[nodiscard]] const std::vector<Column>& columns() const override { return columns_; }

  size_t Fill(std::span<VectorWriter> out) override {
    // A thread that waits for its own query may lend a hand with another's.
    const std::scoped_lock lock(mutex_);
    const size_t count = std::min(end_ - next_, kBatchRows);
    if (count > 0) (*write_)(out, next_, count);
    next_ += count;
    return count;
  }

 private:
  std::vector<Column> columns_;
  std::mutex mutex_;
  size_t next_ = 0;
  size_t end_ = 0;
  const RowQuery::Write* write_ = nullptr;
};

}  // namespace

struct RowQuery::State {
  std::shared_ptr<GivenRows> rows;
  Connection connection;
  Prepared statement;
  std::vector<Column> outputs;  ///< Known after the first run.
};

Result<std::unique_ptr<RowQuery>> RowQuery::Prepare(
    Engine& engine, std::vector<Column> inputs,
    const std::function<Result<std::string>(const Relation&)>& make_sql) {
  auto state = std::make_unique<State>(std::make_shared<GivenRows>(std::move(inputs)));
  const std::string sql = PODIUM_TRY(make_sql(PODIUM_TRY(engine.Define(state->rows))));
  state->connection = PODIUM_TRY(Connect(static_cast<duckdb_database>(engine.database())));
  if (duckdb_prepare(state->connection.get(), sql.c_str(), state->statement.address()) ==
      DuckDBError) {
    return SqlError(duckdb_prepare_error(state->statement.get()));
  }
  return std::unique_ptr<RowQuery>(new RowQuery(std::move(state)));
}

RowQuery::RowQuery(std::unique_ptr<State> state) : state_(std::move(state)) {}
RowQuery::~RowQuery() = default;

Result<void> RowQuery::Run(size_t rows, const Write& write, const Visit& visit) {
  state_->rows->Give(rows, write);
  QueryResult result;
  if (duckdb_execute_prepared(state_->statement.get(), result.address()) == DuckDBError) {
    return SqlError(duckdb_result_error(result.address()));
  }
  if (state_->outputs.empty()) state_->outputs = ResultColumns(result);
  for (size_t first = 0; first < rows;) {
    const Chunk chunk(duckdb_fetch_chunk(result.get()));
    if (chunk.get() == nullptr) return Fail(Code::kSql, "the query lost a row");
    const Batch batch(chunk.get(), state_->outputs);
    if (first + batch.rows() > rows) return Fail(Code::kSql, "the query added a row");
    visit(batch, first);
    first += batch.rows();
  }
  return {};
}

Result<std::unique_ptr<Engine>> OpenSandbox() {
  std::unique_ptr<Engine> engine = PODIUM_TRY(Engine::Open());
  PODIUM_TRY(engine->Execute(
      "SET threads = 1; SET enable_external_access = false; SET GLOBAL memory_limit = '512MB'"));
  // It would lift a repeated call out of the TRY that guards it.
  PODIUM_TRY(
      engine->Execute("SET disabled_optimizers = current_setting('disabled_optimizers') || "
                      "',common_subexpressions'"));
  return engine;
}

}  // namespace podium::sql
