#pragma once

// Silver's joins, as functions that take a few rows without reading a table.

#include "io/sql/function.h"
#include "serving/store/mirror.h"
#include "stages/silver/plan.h"

namespace podium::serving {

/// From an anonymous id to its latest `Login`, as a struct of `id`, which is null if it has had no
/// user, `seen` and `shared_until`. One thread at a time.
class LatestUser : public sql::RowFunction {
 public:
  LatestUser();

  /// Comes before each statement. Without `links`, no device has a user.
  void ReadFrom(Mirror* links) {
    links_ = links;
    outcome_ = {};
  }

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;

  /// A failure to read the links, after which the statement's results mean nothing.
  [[nodiscard]] const Result<void>& outcome() const { return outcome_; }

 private:
  Mirror* links_ = nullptr;
  Result<void> outcome_;
};

/// What one `enrich` entry copies: from a key and a time to a struct of `value0`, `value1`…
/// It holds those columns of the other table in memory. One thread at a time.
class EnrichLookup : public sql::RowFunction {
 public:
  EnrichLookup(const silver::Plan& plan, const silver::Enrichment& enrichment);

  /// SQL for the key that it takes.
  static std::string KeySql(const std::vector<std::string>& columns);

  /// The other table, and how to read its deltas.
  [[nodiscard]] const lake::TableName& table() const { return table_; }
  [[nodiscard]] const Projection& projection() const { return projection_; }

  void Apply(Delta delta);
  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;

 private:
  lake::TableName table_;
  Projection projection_;
  decltype(Delta::entries) versions_;  ///< Each is its first time, its end and its sized struct.
};

}  // namespace podium::serving
