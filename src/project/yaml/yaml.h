#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "project/spec.h"

namespace podium::project {

/// A value in podium.yaml, with aliases and `<<` resolved. Variables are not yet expanded.
struct Yaml {
  enum class Kind { kNull, kText, kList, kMap };

  Kind kind = Kind::kNull;
  std::string key;             ///< Its name in its map; a list's items have the list's.
  int line = 1;                ///< Of that name, or of the item.
  std::string text;            ///< For a null, its spelling: `null`, `~` or nothing.
  int text_line = 1;           ///< Where the text begins.
  size_t offset = 0;           ///< Likewise, in bytes.
  bool plain = false;          ///< Text that has no quotes and is not a block.
  bool after_comma = false;    ///< A key in `{…}` with no value: often text cut off at a comma.
  std::vector<Yaml> children;  ///< A map's keys are unique.

  /// Null if there is no such key.
  [[nodiscard]] const Yaml* Find(std::string_view name) const;
  [[nodiscard]] Place place() const;
};

/// Aliases can multiply a short file's values.
inline constexpr size_t kMaxYamlValues = 200'000;
inline constexpr size_t kMaxYamlDepth = 32;

/// Inside `[…]` and `{…}`, YAML splits `decimal(12,2)` at the comma. This joins it again.
Result<Yaml> ParseYaml(const std::string& source);

}  // namespace podium::project
