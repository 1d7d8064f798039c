#pragma once

// Finds a table's fields in a Parquet file. The engine finds columns by field id, but the members
// of structs by name. Those names may be old ones, or respelled by the file's writer, as `post
// code` is to `post_x20code`.

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/metadata.h"
#include "tables/lake/scan.h"

namespace podium::lake {

struct FileName {
  std::string name;
  std::string first_member;  ///< Of a struct.

  auto operator<=>(const FileName&) const = default;
};

/// What a file calls each of its fields, by id.
using FileNames = std::map<int, FileName>;

/// How to find the schema's fields in one file.
struct FileFields {
  bool by_name = false;  ///< Through a name mapping, and not by id. `names` then has all columns.
  FileNames names;

  auto operator<=>(const FileFields&) const = default;
};

/// No file is opened unless the schema has a struct, or the file may lack field ids.
Result<FileFields> FindFileFields(Services services, const iceberg::Schema& schema,
                                  const Slice& slice);

/// A field's type as the file has it: with its names, and without the members that it lacks.
sql::Type TypeInFile(const iceberg::Field& field, const FileNames& names);

/// An expression that turns `value`, of that type, into the field's own.
std::string FromFileType(const std::string& value, const iceberg::Field& field,
                         const FileNames& names);

/// How to find a table's fields in Parquet files that have no field ids.
struct NameMapping {
  std::map<int, std::vector<std::string>> names;  ///< By field id.
  /// Go by the names, in any case, even if a file has ids. Each field then has one name.
  bool overrides_ids = false;
  /// The columns that are never read from a file, even if it has them. See `Slice::if_absent`.
  std::set<int> not_in_files;
};

/// Null if the table has none.
Result<std::shared_ptr<const NameMapping>> ReadNameMapping(const iceberg::TableMetadata& table);

}  // namespace podium::lake
