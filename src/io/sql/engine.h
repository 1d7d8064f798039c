#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/result.h"
#include "io/sql/relation.h"
#include "io/sql/type.h"

namespace podium::sql {

class Batch;
class Cursor;
class Executor;
class RowFunction;
class RowSource;

struct EngineOptions {
  std::optional<int64_t> memory_limit_bytes;
  std::string spill_folder;  ///< Created when first needed. Empty forbids spilling.
};

/// A small result, every value as text.
using TextRows = std::vector<std::vector<std::optional<std::string>>>;

/// An in-memory DuckDB database, in UTC, that never downloads extensions. One thread at a time,
/// or several that each hold a `Worker`.
/// A failed statement gives kSql or kOutOfMemory, with DuckDB's message less its echo of it.
class Engine {
 public:
  static Result<std::unique_ptr<Engine>> Open(const EngineOptions& options = {});
  ~Engine();

  [[nodiscard]] Result<void> Execute(const std::string& sql);

  /// Like `SET name = value`, but costs nothing if the setting already reads as `value`.
  [[nodiscard]] Result<void> Set(const std::string& name, const std::string& value);

  /// Runs statements that set up the database, on a connection of their own. They are not traced,
  /// since they may hold secrets. Any thread may call it.
  [[nodiscard]] Result<void> Configure(const std::string& sql);

  /// Runs a statement whose first value is an integer, such as a count. Null gives 0.
  [[nodiscard]] Result<int64_t> Integer(const std::string& sql);

  [[nodiscard]] Result<TextRows> Texts(const std::string& sql);

  /// Computes a whole result, then hands it to `visit`. Its types must be readable.
  [[nodiscard]] Result<void> ForEachBatch(const std::string& sql,
                                          const std::function<void(const Batch&)>& visit);

  /// Hands a query's result to `visit` as it is computed, as `duckdb_data_chunk`s of any types.
  /// `visit` must run no statement on this engine.
  [[nodiscard]] Result<void> ForEachChunk(const std::string& sql,
                                          const std::function<Result<void>(void* chunk)>& visit);

  /// Streams a result on a connection of its own, so it may be read while others run. The
  /// statement may read or export, but not define or change anything. Any thread may call it.
  [[nodiscard]] Result<std::unique_ptr<Cursor>> OpenCursor(const std::string& given);

  /// Binds a query without running it.
  [[nodiscard]] Result<std::vector<Column>> Describe(const std::string& sql);

  /// `query`, with any column that `Vector` cannot read cast to one that it can.
  [[nodiscard]] std::string MakeReadable(const std::string& query);

  /// The byte in the last failed statement that its error points at, if any.
  [[nodiscard]] std::optional<size_t> LastErrorOffset() const;

  /// Makes `function` callable from SQL until `ReleaseFunctions`, under the name returned. That is
  /// a new one, unless `name` is given; such a function lasts for the engine's life.
  [[nodiscard]] Result<std::string> Define(std::shared_ptr<RowFunction> function,
                                           std::string name = {});

  /// Likewise for a table.
  [[nodiscard]] Result<Relation> Define(std::shared_ptr<RowSource> source, std::string name = {});

  /// Keeps what a relation refers to for as long as a function that was defined now would last.
  void Keep(std::shared_ptr<const void> owner);

  /// Lets go of the functions and sources that were defined so far. Calling one is then an error.
  void ReleaseFunctions();

  /// What `make` gave the first time that this engine was asked for `key`, which must therefore
  /// hold all that the value depends on, and start with a word that only values of type `T` have.
  /// Failures are not kept, nor is anything made for an executor that runs elsewhere.
  /// Workers share the value. It may name functions that `make` defined, but no table or view.
  template <typename T>
  [[nodiscard]] Result<std::shared_ptr<T>> Memo(const std::string& key, const auto& make) {
    using Stored = std::remove_const_t<T>;
    const auto share = [](auto&& value) -> std::shared_ptr<void> {
      return std::make_shared<Stored>(std::forward<decltype(value)>(value));
    };
    return FindOrMake(key, [&] { return make().transform(share); }).transform([](const auto& kept) {
      return std::static_pointer_cast<T>(kept);
    });
  }

  /// Counts the functions and memos that were ever made. Each leaves something behind until the
  /// engine closes.
  [[nodiscard]] int64_t CountDefinitions() const;

  /// Runs each statement on its caller's thread alone, which halves the cost of small ones. Not
  /// while a statement runs.
  [[nodiscard]] Result<void> UseOneThread();

  /// Undoes `UseOneThread`, if it was called. For whoever is about to read many rows.
  [[nodiscard]] Result<void> UseAllThreads();

  /// How many threads it has when it uses all.
  [[nodiscard]] int CountThreads() const;

  /// The database in which this thread's views are defined and found, as SQL.
  [[nodiscard]] const std::string& catalog() const;

  /// What works on the rows: `embedded()`, except within an `ExecutorScope`.
  [[nodiscard]] Executor& executor() const;
  [[nodiscard]] Executor& embedded() const;

  /// A name that no other table or function of this engine has.
  [[nodiscard]] std::string UniqueName(std::string_view stem);

  /// Gives a function by which any thread may ask how far this thread's statement is, from 0 to 1.
  [[nodiscard]] std::function<double()> WatchProgress() const;

  static std::string Version();

  /// DuckDB's handle, for this folder's other classes.
  [[nodiscard]] void* database() const;

 private:
  friend class ExecutorScope;
  friend class RowCodec;
  friend class Worker;
  struct State;
  explicit Engine(std::unique_ptr<State> state);
  Executor& ExchangeExecutor(Executor& next);
  [[nodiscard]] void* connection() const;
  Result<std::shared_ptr<void>> FindOrMake(
      const std::string& key, const std::function<Result<std::shared_ptr<void>>()>& make);

  std::unique_ptr<State> state_;
};

/// Loads an extension that was installed with DuckDB's library, unless it is loaded. Packaged
/// extensions are unsigned; after this one, the engine accepts no other. Any thread may call it.
Result<void> LoadExtension(Engine& engine, const std::string& name);

}  // namespace podium::sql
