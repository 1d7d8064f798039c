#pragma once

#include <string>

#include "tables/iceberg/json.h"

namespace podium::lake {

/// One of DuckDB's types, as SQL.
struct TypeSpelling {
  std::string declared;  ///< Without collations, which a cast cannot name.
  std::string encoded;   ///< What it is cast to on its way to and from storage.
  std::string example;   ///< An expression of this type, collations included.
  bool differs = false;  ///< From the type that stores it.
  bool is_collated = false;
  bool sorts_otherwise = false;  ///< Than the text that stores it.
  bool may_not_fit = false;      ///< Whether some values do not read back from that type.
};

/// Reads a type as DuckDB's plans have it. One that cannot be stored fails the read.
TypeSpelling SpellType(const iceberg::Json& type);

}  // namespace podium::lake
