#pragma once

// Iceberg has fewer types than SQL: an INTERVAL is stored as a string, and a SMALLINT as an int.
// So a table records the types that its SELECT gave, and users' SQL reads it through casts to them.

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "tables/lake/table.h"
#include "tables/lake/types/type_spelling.h"

namespace podium::lake {

/// A table property, which each snapshot's summary copies: `DeclaredTypes::ToJson`.
inline constexpr const char* kDeclaredTypesProperty = "podium.column-types";

/// The types of those columns that do not read back from storage as they were.
class DeclaredTypes {
 public:
  /// Binds `rows` without running it. kUnsupported for a type that cannot be stored.
  static Result<DeclaredTypes> Of(sql::Engine& engine, const sql::Relation& rows);
  static Result<DeclaredTypes> Of(const Table& table);

  static Result<DeclaredTypes> FromJson(const std::string& json);

  /// Empty if all columns read back as they were.
  [[nodiscard]] std::string ToJson() const;

  /// Gives the column `as` the type that `column` has in `source`. Its values must be
  /// copied as they are stored, or through `Encode`.
  void Copy(const DeclaredTypes& source, const std::string& column, const std::string& as);

  /// Whether a plain cast to the column's stored type would lose something, as of a UNION.
  [[nodiscard]] bool IsEncoded(const std::string& column) const;

  /// Whether the column's stored values have the order of its type.
  [[nodiscard]] bool SortsAsStored(const std::string& column) const;

  /// `rows`, which has these types, in a form that a plain cast stores without loss.
  [[nodiscard]] sql::Relation Encode(const sql::Relation& rows,
                                     const std::vector<sql::Column>& columns) const;

  /// `rows`, failing at the first value that would not read back from the `stored` columns.
  [[nodiscard]] sql::Relation Guard(const sql::Relation& rows,
                                    const std::vector<sql::Column>& stored) const;

  /// The `stored` columns of `rows`, with these types again.
  [[nodiscard]] sql::Relation Restore(const sql::Relation& rows,
                                      const std::vector<sql::Column>& stored) const;

  /// Likewise for an expression that gives the stored value of one column.
  [[nodiscard]] std::string RestoreValue(const std::string& column, const std::string& value) const;

 private:
  struct Entry {
    std::string json;  ///< As DuckDB's plans have it.
    TypeSpelling spelling;
  };

  [[nodiscard]] std::string EncodeValue(const std::string& column, const std::string& value) const;
  [[nodiscard]] const Entry* Find(const std::string& column) const;

  std::map<std::string, Entry> entries_;  ///< By the column's name in lower case.
};

/// `rows` of users' SQL, in a form that a plain cast stores without loss.
Result<sql::Relation> Encoded(sql::Engine& engine, const sql::Relation& rows);

/// Some `rows` of `table`, as users' SQL sees them.
Result<sql::Relation> AsDeclared(const Table& table, const sql::Relation& rows);

}  // namespace podium::lake
