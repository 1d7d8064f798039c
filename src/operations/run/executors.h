#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "base/registry.h"
#include "io/sql/executor.h"
#include "operations/run/session.h"

namespace podium::operations {

inline constexpr const char* kEmbeddedEngine = "embedded";

/// What a name after `--engine` stands for.
struct ExecutorBackend {
  /// For messages, such as "starting Spark". Empty if starting takes no time.
  std::string title;

  /// The session must outlive the executor.
  std::function<Result<std::unique_ptr<sql::Executor>>(Session&)> start;

  /// Refuses, before anything is written, what it cannot run of `tables`. Here and in
  /// `write_folder`, the context's engine has the executor that `start` gave. Null if it
  /// runs everything.
  std::function<Result<void>(const step::Context&, const std::set<lake::TableName>& tables)>
      check_project;

  /// Writes a query's rows as a new folder of Parquet files. Null if it cannot.
  std::function<Result<void>(const step::Context&, const std::string& query,
                             const std::string& folder)>
      write_folder;

  /// Removes what its commands leave outside tables, which may hold or quote rows.
  std::function<Result<void>(Session&)> remove_traces;
};

/// It has `kEmbeddedEngine` from the start.
Registry<ExecutorBackend>& ExecutorBackends();

/// Every back end's `remove_traces`.
Result<void> RemoveExecutorTraces(Session& session);

}  // namespace podium::operations
