#include "io/sql/engine_memory.h"

#include "io/sql/sql_format.h"

namespace podium::sql {

void EngineMemory::Fit() {
  const std::scoped_lock lock(mutex_);
  const int64_t bytes = allowance_.Revise([&] { return CountHeldBytes(); }).value_or(limit_);
  // It fails while other statements pin more than that, and the next statement tries again.
  if (bytes != limit_ && RunSql(connection_, PODIUM_SQL("SET memory_limit = '{bytes}B'", bytes))) {
    limit_ = bytes;
  }
}

int64_t EngineMemory::CountHeldBytes() const {
  Result<QueryResult> result =
      RunSql(connection_, "SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()");
  if (!result) return 0;
  const Chunk chunk(duckdb_fetch_chunk(result->get()));
  return *static_cast<int64_t*>(
      duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk.get(), 0)));
}

}  // namespace podium::sql
