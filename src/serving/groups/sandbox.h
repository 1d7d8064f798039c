#pragma once

#include <memory>
#include <mutex>

#include "base/pool.h"
#include "io/sql/row_query.h"

namespace podium::serving {

/// The engine in which requests run users' SQL.
struct Sandbox {
  std::unique_ptr<sql::Engine> engine;
  std::mutex mutex;  ///< Held to use the engine; prepared queries do not need it.
};

/// A `RowQuery` that any number of threads can run at once. Its sandbox outlives it.
class SharedQuery {
 public:
  using MakeSql = std::function<Result<std::string>(const sql::Relation&)>;

  SharedQuery(Sandbox& sandbox, std::vector<sql::Column> inputs, MakeSql make_sql)
      : queries_([&sandbox, columns = std::move(inputs), make = std::move(make_sql)] {
          const std::scoped_lock lock(sandbox.mutex);
          return std::make_unique<Prepared>(sql::RowQuery::Prepare(*sandbox.engine, columns, make));
        }) {}

  [[nodiscard]] Result<void> Run(size_t rows, const sql::RowQuery::Write& write,
                                 const sql::RowQuery::Visit& visit) {
    const auto query = queries_.Borrow();
    if (!*query) return std::unexpected(query->error());
    return (**query)->Run(rows, write, visit);
  }

 private:
  using Prepared = Result<std::unique_ptr<sql::RowQuery>>;

  Pool<Prepared> queries_;
};

}  // namespace podium::serving
