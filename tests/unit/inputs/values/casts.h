#pragma once

#include <gmock/gmock.h>

#include <initializer_list>
#include <utility>

#include "cells.h"
#include "inputs/values/cast.h"

namespace podium::values {

struct Column {
  const char* type;
  const char* dialect = "jsonl";
  const char* format = "";
  const char* timezone = "";
  const char* split = "";

  [[nodiscard]] CastRule Rule() const { return {Type(type), format, timezone, split}; }
};

/// An input and its cell; or `!` and words from the reason why it fails.
using Cases = std::initializer_list<std::pair<const char*, const char*>>;

/// Inputs are JSON values, or a cell's text in a tabular dialect.
inline void Check(const Column& column, Cases cases) {
  const CastRule rule = column.Rule();
  const Dialect dialect = Dialect::Parse(column.dialect);
  testing::Must(CheckCastRule(rule));
  Decoder decoder({{"v", {"v"}, rule}}, false);
  for (const auto& [input, expected] : cases) {
    SCOPED_TRACE(Format("{} to {} in {}", input, column.type, column.dialect));
    std::string value = dialect.tabular ? "" : input;
    if (dialect.tabular) AppendJsonString(value, input);
    const DecodedRecord& record = decoder.Decode("{\"v\":" + value + "}", dialect);
    const bool fails = expected[0] == '!';
    EXPECT_EQ(record.rule, fails ? "cast:v" : "") << record.reason;
    EXPECT_EQ(Show(record.cells[0], rule.type), fails ? "null" : expected);
    EXPECT_THAT(record.reason, ::testing::HasSubstr(fails ? expected + 1 : ""));
  }
}

}  // namespace podium::values
