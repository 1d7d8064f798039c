#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace podium::catalog {

/// Runs statements that SQLite and PostgreSQL both know. Parameters are `?1`, `?2`…
class Statements {
 public:
  /// Values as text; null reads as empty.
  using Rows = std::vector<std::vector<std::string>>;

  virtual ~Statements() = default;

  virtual Result<Rows> Run(const std::string& sql,
                           std::initializer_list<std::string_view> parameters) = 0;

  /// A row with each column's name, in lower case; none if the table is missing.
  virtual Result<Rows> ColumnsOf(std::string_view table) = 0;
};

/// Where a SQL catalog's rows are kept. One thread at a time.
class Database {
 public:
  /// It may be called again, if its first transaction came to nothing.
  using Work = std::function<Result<void>(Statements&)>;

  virtual ~Database() = default;

  [[nodiscard]] virtual Result<void> Read(const Work& work) = 0;

  /// Runs `work` in a transaction, and commits it durably unless it fails.
  /// kOutcomeUnknown: it may have been committed. After any other error it was not.
  [[nodiscard]] virtual Result<void> Write(const Work& work) = 0;
};

}  // namespace podium::catalog
