#pragma once

#include <string>

#include "inputs/values/cast.h"
#include "inputs/values/json/json.h"
#include "inputs/values/parsed.h"
#include "inputs/values/time/time_cast.h"

namespace podium::values {

/// A node for text that is not a JSON string, such as a CSV cell: it may itself hold JSON.
inline JsonNode TextNode(std::string_view text) {
  return {.kind = JsonKind::kString, .text = text};
}

/// A value as reasons show it: abbreviated, and in quotes if it is text.
std::string ShowValue(const JsonNode& node);

/// Casts JSON values by one rule. One per thread.
class Caster {
 public:
  /// `rule` has passed `CheckCastRule`.
  explicit Caster(const CastRule& rule) : rule_(rule), time_(rule) {}

  /// On failure `cell` is null and `problem` says why. The cell views the node's text, or this
  /// object's until the next call.
  [[nodiscard]] bool Cast(const JsonNode& node, const Dialect& dialect, Cell& cell,
                          std::string& problem);

 private:
  /// `depth` counts the lists that are still to be opened.
  bool CastAtDepth(const JsonNode& node, int depth, const Dialect& dialect, Cell& cell,
                   std::string& problem);
  bool CastList(const JsonNode& node, int depth, const Dialect& dialect, Cell& cell,
                std::string& problem);
  bool CastPieces(std::string_view text, const Dialect& dialect, Cell& cell, std::string& problem);
  Parsed<void> CastScalar(const JsonNode& node, const Dialect& dialect, Cell& cell);
  Parsed<void> CastJson(const JsonNode& node, Cell& cell);
  [[nodiscard]] std::string Describe(const JsonNode& node, int depth, std::string_view why) const;

  CastRule rule_;
  TimeCaster time_;
  JsonParser parser_;  ///< For text that holds JSON.
  std::string scratch_;
};

}  // namespace podium::values
