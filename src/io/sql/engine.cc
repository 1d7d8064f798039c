#include "io/sql/engine.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "io/sql/analysis/safe_try.h"
#include "io/sql/encoded_table.h"
#include "io/sql/engine_state.h"
#include "io/sql/repeats.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value_text.h"

namespace podium::sql {

Result<QueryResult> Engine::State::Query(const std::string& statement) {
  Client& caller = client();
  const std::string sql = PODIUM_TRY(caller.executor->Localize(statement));
  FitMemory();
  const Micros start = WallClock();
  Result<QueryResult> result;
  const auto run = [&](const Prepared& plan) {
    result = RunPrepared(plan);
    return result ? Result<void>() : std::unexpected(result.error());
  };
  if (UseKeptPlan(sql, run)) return result;
  result = RunSql(caller.connection, sql, &caller.error_offset);
  Trace(sql, start);
  return result;
}

Result<void> Engine::State::Prepare(const std::string& statement, const UseStatement& use) {
  Client& caller = client();
  const std::string sql = PODIUM_TRY(caller.executor->Localize(statement));
  FitMemory();
  const Micros start = WallClock();
  if (std::optional<Result<void>> used = UseKeptPlan(sql, use)) return *std::move(used);
  PODIUM_TRY(use(PODIUM_TRY(PrepareSql(caller.connection, sql, &caller.error_offset))));
  Trace(sql, start);
  return {};
}

std::optional<Result<void>> Engine::State::UseKeptPlan(const std::string& sql,
                                                       const UseStatement& use) {
  embedded->plans.NoteStatement(sql);
  if (!IsRepeating(*main.engine)) return std::nullopt;
  const Micros start = WallClock();
  client().error_offset.reset();
  std::optional<Result<void>> used = embedded->plans.Run(sql, use);
  if (used && trace) Trace("/* kept */ " + sql, start);
  return used;
}

void Engine::State::Trace(const std::string& sql, Micros start) const {
  if (trace) std::fprintf(stderr, "[%7.1f ms] %s\n", (WallClock() - start) / 1000.0, sql.c_str());
}

Result<std::unique_ptr<Engine>> Engine::Open(const EngineOptions& options) {
  Owned<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(config.address());
  const auto set = [&](const char* name, const std::string& value) {
    duckdb_set_config(config.get(), name, value.c_str());
  };
  set("autoinstall_known_extensions", "false");
  set("autoload_known_extensions", "false");
  set("allow_unsigned_extensions", "true");  // For `LoadExtension`. It cannot be turned on later.
  set("allow_persistent_secrets", "false");
  set("temp_directory", options.spill_folder);
  set("enable_external_file_cache", "false");  // Local files are already in the page cache.
  // In DuckDB 1.5.1, a join on strings whose filter is pushed into a Parquet scan loses rows at
  // random.
  set("disabled_optimizers", "join_filter_pushdown");
  if (options.memory_limit_bytes) set("memory_limit", Format("{}B", *options.memory_limit_bytes));

  auto state = std::make_unique<State>();
  state->spill_folder = options.spill_folder;
  char* report = nullptr;
  if (duckdb_open_ext(nullptr, state->database.address(), config.get(), &report) == DuckDBError) {
    const std::unexpected<Error> error = SqlError(report);
    duckdb_free(report);
    return Within("cannot start DuckDB", error.error());
  }
  state->main.connection = PODIUM_TRY(Connect(state->database.get()));
  const bool shares_limit = options.memory_limit_bytes && MemoryLimit();
  if (shares_limit) {
    state->memory.emplace(PODIUM_TRY(Connect(state->database.get())), *options.memory_limit_bytes);
  }
  std::unique_ptr<Engine> engine(new Engine(std::move(state)));
  if (shares_limit && engine->CountThreads() > ThreadsWithinLimit()) {
    PODIUM_TRY(engine->Set("threads", std::to_string(ThreadsWithinLimit())));
  }
  // The calendar would otherwise follow the locale, and be Buddhist in Thailand.
  PODIUM_TRY(engine->Execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'"));
  PODIUM_TRY(engine->Execute(kDefineSafeTry));
  PODIUM_TRY(DefineEncodedTables(engine->connection()));
  return engine;
}

Engine::Engine(std::unique_ptr<State> state) : state_(std::move(state)) {
  state_->main.engine = this;
  state_->main.executor = &state_->embedded.emplace(
      *this, std::bind_front(&State::Prepare, state_.get()), state_->spill_folder);
}

Engine::~Engine() = default;

Result<void> Engine::Execute(const std::string& sql) {
  PODIUM_TRY(state_->Query(sql));
  return {};
}

Result<void> Engine::Set(const std::string& name, const std::string& value) {
  if (ReadSetting(state_->client().connection, name) == value) return {};
  return Execute(PODIUM_SQL("SET {name} = {value}", name, QuoteText(value)));
}

Result<void> Engine::UseOneThread() {
  state_->all_threads = CountThreads();
  state_->embedded->has_one_thread = true;
  return Set("threads", "1");
}

Result<void> Engine::UseAllThreads() {
  state_->embedded->has_one_thread = false;
  const int threads = state_->all_threads.exchange(0);
  return threads == 0 ? Result<void>() : Set("threads", std::to_string(threads));
}

int Engine::CountThreads() const {
  if (const int threads = state_->all_threads; threads != 0) return threads;
  return std::stoi(ReadSetting(state_->client().connection, "threads").value_or("1"));
}

Result<void> Engine::Configure(const std::string& sql) {
  PODIUM_TRY(RunSql(PODIUM_TRY(Connect(database())), sql));
  return {};
}

Result<int64_t> Engine::Integer(const std::string& sql) {
  std::optional<int64_t> first;
  PODIUM_TRY(ForEachBatch(sql, [&](const Batch& batch) {
    if (!first) first = batch[0].IsNull(0) ? 0 : static_cast<int64_t>(batch[0].Integer(0));
  }));
  return first.value_or(0);
}

Result<TextRows> Engine::Texts(const std::string& sql) {
  TextRows rows;
  PODIUM_TRY(ForEachBatch(sql, [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      auto& values = rows.emplace_back(batch.columns());
      for (size_t column = 0; column < values.size(); ++column) {
        if (!batch[column].IsNull(row)) AppendText(values[column].emplace(), batch[column], row);
      }
    }
  }));
  return rows;
}

Result<void> Engine::ForEachBatch(const std::string& sql,
                                  const std::function<void(const Batch&)>& visit) {
  QueryResult result = PODIUM_TRY(state_->Query(sql));
  const std::vector<Column> columns = ResultColumns(result);
  while (true) {
    const Chunk chunk(duckdb_fetch_chunk(result.get()));
    if (chunk.get() == nullptr) return {};
    visit(Batch(chunk.get(), columns));
  }
}

Result<void> Engine::ForEachChunk(const std::string& sql,
                                  const std::function<Result<void>(void* chunk)>& visit) {
  return state_->Prepare(
      sql, [&](const Prepared& statement) { return StreamPrepared(statement, visit); });
}

void Engine::Keep(std::shared_ptr<const void> owner) {
  const std::scoped_lock lock(state_->mutex);
  (state_->client().keeps_functions ? state_->kept_for_good : state_->kept)
      .push_back(std::move(owner));
}

Result<std::vector<Column>> Engine::Describe(const std::string& sql) {
  Client& client = state_->client();
  const Prepared statement = PODIUM_TRY(PrepareSql(client.connection, sql, &client.error_offset));
  if (duckdb_nparams(statement.get()) > 0) {
    client.error_offset.reset();
    return Fail(Code::kSql, "the query has a parameter, such as `?` or `$name`, with no value");
  }
  std::vector<Column> columns;
  for (idx_t i = 0; i < duckdb_prepared_statement_column_count(statement.get()); ++i) {
    const char* name = duckdb_prepared_statement_column_name(statement.get(), i);
    const LogicalType type(duckdb_prepared_statement_column_logical_type(statement.get(), i));
    columns.push_back({name, FromLogicalType(type)});
    duckdb_free(const_cast<char*>(name));
  }
  return columns;
}

std::string Engine::MakeReadable(const std::string& query) {
  const Result<std::vector<Column>> columns = Describe(query);
  if (!columns || std::ranges::all_of(*columns, &Type::IsReadable, &Column::type)) return query;
  const std::string casts = JoinEach(*columns, ", ", [place = 0](const Column& column) mutable {
    const std::string type = column.type.ToSql();
    return PODIUM_SQL("#{place}::{type} AS {name}", ++place, type, QuoteName(column.name));
  });
  return PODIUM_SQL("SELECT {casts} FROM {query}", casts, Enclose(query));
}

std::optional<size_t> Engine::LastErrorOffset() const { return state_->client().error_offset; }

Executor& Engine::executor() const { return *state_->client().executor; }

Executor& Engine::embedded() const { return *state_->embedded; }

Executor& Engine::ExchangeExecutor(Executor& next) {
  return *std::exchange(state_->client().executor, &next);
}

std::string Engine::UniqueName(std::string_view stem) {
  return Format("podium_{}_{}", stem, ++state_->names_given);
}

std::function<double()> Engine::WatchProgress() const {
  return [connection = state_->client().connection.get()] {
    return std::max(duckdb_query_progress(connection).percentage, 0.0) / 100;
  };
}

const std::string& Engine::catalog() const { return state_->client().catalog; }

Result<std::shared_ptr<void>> Engine::FindOrMake(
    const std::string& key, const std::function<Result<std::shared_ptr<void>>()>& make) {
  if (!executor().capabilities().shares_memory) return make();
  State::MemoSlot& slot = [&]() -> State::MemoSlot& {
    const std::scoped_lock lock(state_->mutex);
    return state_->memos[key];
  }();
  const std::scoped_lock lock(slot.mutex);
  if (slot.value != nullptr) return slot.value;
  bool& keeps_functions = state_->client().keeps_functions;
  const bool before = std::exchange(keeps_functions, true);
  Result<std::shared_ptr<void>> made = make();
  keeps_functions = before;
  slot.value = made.value_or(nullptr);
  ++state_->definitions;
  return made;
}

int64_t Engine::CountDefinitions() const { return state_->definitions; }

void* Engine::database() const { return state_->database.get(); }

void* Engine::connection() const { return state_->client().connection.get(); }

std::string Engine::Version() { return duckdb_library_version(); }

Result<void> LoadExtension(Engine& engine, const std::string& name) {
  namespace fs = std::filesystem;
  // The library's version is a constant inside it, so its address tells where the library is.
  Dl_info library{};
  PODIUM_CHECK(dladdr(duckdb_library_version(), &library) != 0);
  const fs::path platforms =
      fs::path(library.dli_fname).parent_path() / "../duckdb/extensions" / Engine::Version();
  std::error_code problem;
  for (fs::directory_iterator platform(platforms, problem), end; !problem && platform != end;
       platform.increment(problem)) {
    const fs::path file = platform->path() / (name + ".duckdb_extension");
    if (!fs::exists(file, problem)) continue;
    return engine.Configure(
        Format("LOAD {}; SET allow_unsigned_extensions = false", QuoteText(file.string())));
  }
  return Fail(Code::kUnsupported,
              Format("DuckDB's {} extension is not in {}", name, platforms.string()),
              Format("install the package duckdb-extension-{} beside libduckdb", name));
}

}  // namespace podium::sql
