#pragma once

// The casts of `values`, as SQL functions.

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/pool.h"
#include "inputs/files/read_options.h"
#include "inputs/values/json/decoder.h"
#include "io/sql/cluster.h"
#include "io/sql/function.h"

namespace podium::silver {

/// Ids that count as null, in any case and with or without quotes. Thread-safe.
class JunkIds {
 public:
  /// `ids` are in lower case.
  explicit JunkIds(std::vector<std::string> ids) : ids_(std::move(ids)) {}

  /// Whether the cell holds one; if so, it is counted.
  bool Blocks(const values::Cell& cell, sql::Kind kind);

  [[nodiscard]] int64_t blocked() const { return blocked_; }
  void CountMore(int64_t blocked) { blocked_ += blocked; }
  [[nodiscard]] const std::vector<std::string>& ids() const { return ids_; }

 private:
  std::vector<std::string> ids_;
  std::atomic<int64_t> blocked_ = 0;
};

/// (_data, _dialect, _problem) to a struct of `field0`, `field1`…, `rule` and `reason`.
class DecodeFunction : public sql::RowFunction, public sql::Portable {
 public:
  static constexpr std::string_view kKind = "decode";
  static Result<sql::Made> Make(sql::Engine& engine, std::string_view recipe);

  /// `junk` has an entry, which may be null, for each request.
  DecodeFunction(const std::vector<values::FieldRequest>& requests,
                 std::vector<std::shared_ptr<JunkIds>> junk, files::ReadOptions options);

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;

  /// Only after the statement has ended.
  [[nodiscard]] std::map<std::string, values::UnreadField> UnreadFields() const;

  [[nodiscard]] std::string_view kind() const override { return kKind; }
  [[nodiscard]] std::vector<std::string> Recipes(int64_t bytes_per_task) const override;
  [[nodiscard]] Result<std::string> Report() override;
  void Absorb(std::string_view report) override;

 private:
  std::vector<values::FieldRequest> requests_;
  std::map<std::string, values::UnreadField> unread_in_tasks_;
  std::vector<std::shared_ptr<JunkIds>> junk_;
  files::ReadOptions options_;
  Pool<values::Decoder> decoders_;
};

/// (text, _dialect) to a struct of `value` and `problem`. A null dialect is plain JSON's.
class CastFunction : public sql::RowFunction, public sql::Portable {
 public:
  static constexpr std::string_view kKind = "cast";
  static Result<sql::Made> Make(sql::Engine& engine, std::string_view recipe);

  CastFunction(const values::CastRule& rule, std::shared_ptr<JunkIds> junk,
               files::ReadOptions options);

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override;

  [[nodiscard]] std::string_view kind() const override { return kKind; }
  [[nodiscard]] std::vector<std::string> Recipes(int64_t bytes_per_task) const override;
  [[nodiscard]] Result<std::string> Report() override;
  void Absorb(std::string_view report) override;

 private:
  values::CastRule rule_;
  std::shared_ptr<JunkIds> junk_;
  files::ReadOptions options_;
  Pool<values::Caster> casters_;
};

}  // namespace podium::silver
