#pragma once

// The casts of `values`, as SQL functions.

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/pool.h"
#include "engine/function.h"
#include "records/read_options.h"
#include "values/decoder.h"

namespace podium::silver {

/// Ids that count as null, in any case and with or without quotes. Thread-safe.
class JunkIds {
 public:
  /// `ids` are in lower case.
  explicit JunkIds(std::vector<std::string> ids) : ids_(std::move(ids)) {}

  /// Whether the cell holds one; if so, it is counted.
  bool Blocks(const values::Cell& cell, engine::Kind kind);

  [[nodiscard]] int64_t blocked() const { return blocked_; }

 private:
  std::vector<std::string> ids_;
  std::atomic<int64_t> blocked_ = 0;
};

/// (_data, _dialect, _problem) to a struct of `field0`, `field1`…, `rule` and `reason`.
class DecodeFunction : public engine::RowFunction {
 public:
  /// `junk` has an entry, which may be null, for each request.
  DecodeFunction(const std::vector<values::FieldRequest>& requests,
                 std::vector<std::shared_ptr<JunkIds>> junk, records::ReadOptions options);

  void Run(const engine::Batch& arguments, engine::VectorWriter& result) override;

  /// Only after the statement has ended.
  [[nodiscard]] std::map<std::string, values::UnreadField> UnreadFields() const;

 private:
  std::vector<std::shared_ptr<JunkIds>> junk_;
  records::ReadOptions options_;
  Pool<values::Decoder> decoders_;
};

/// (text, _dialect) to a struct of `value` and `problem`. A null dialect is plain JSON's.
class CastFunction : public engine::RowFunction {
 public:
  CastFunction(const values::CastRule& rule, std::shared_ptr<JunkIds> junk,
               records::ReadOptions options);

  void Run(const engine::Batch& arguments, engine::VectorWriter& result) override;

 private:
  std::shared_ptr<JunkIds> junk_;
  records::ReadOptions options_;
  Pool<values::TextCaster> casters_;
};

}  // namespace podium::silver
