#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace podium {

/// What a table is for, which its namespace tells. `kForeign` tables are other engines'.
enum class TableRole {
  kBronze,
  kSilver,
  kGold,
  kQuarantine,
  kIdentity,
  kLedger,
  kState,
  kOnline,
  kMeta,
  kLearned,
  kForeign,
};

namespace iceberg {

/// The namespaces that Podium writes, in the order of `TableRole`.
inline constexpr auto kPipelineSpaces =
    std::to_array<std::string_view>({"bronze", "silver", "gold", "quarantine", "identity", "ledger",
                                     "state", "online", "meta", "learned"});

constexpr TableRole RoleOfSpace(std::string_view space) {
  return static_cast<TableRole>(std::ranges::find(kPipelineSpaces, space) -
                                kPipelineSpaces.begin());
}

inline bool IsPipelineSpace(std::string_view space) {
  return RoleOfSpace(space) != TableRole::kForeign;
}

struct TableName {
  std::string space;
  std::string name;

  /// One of Podium's own tables.
  static TableName Of(TableRole role, std::string table) {
    return {std::string(kPipelineSpaces.at(std::to_underlying(role))), std::move(table)};
  }

  /// The inverse of `ToString`. Text with no dot has no space.
  static TableName Parse(const std::string& text) {
    const size_t dot = text.find('.');
    return {text.substr(0, dot == std::string::npos ? 0 : dot), text.substr(dot + 1)};
  }

  [[nodiscard]] TableRole role() const { return RoleOfSpace(space); }
  [[nodiscard]] std::string ToString() const { return space + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

}  // namespace iceberg
}  // namespace podium
