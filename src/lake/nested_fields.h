#pragma once

// The engine finds a file's columns by field id, but the members of its structs by name. Those
// names may be old ones, or respelled by the file's writer, as `post code` is to `post_x20code`.

#include <map>
#include <string>

#include "base/result.h"
#include "lake/scan.h"

namespace podium::lake {

struct FileName {
  std::string name;
  std::string first_member;  ///< Of a struct.

  auto operator<=>(const FileName&) const = default;
};

/// What a file calls each of its fields, by id.
using FileNames = std::map<int, FileName>;

/// One per slice. They are left empty, and no file is opened, if the schema has no struct.
Result<std::vector<FileNames>> ReadFileNames(Services services, const iceberg::Schema& schema,
                                             const Slices& slices);

/// A field's type as the file has it: with its names, and without the members that it lacks.
engine::Type TypeInFile(const iceberg::Field& field, const FileNames& names);

/// An expression that turns `value`, of that type, into the field's own.
std::string FromFileType(const std::string& value, const iceberg::Field& field,
                         const FileNames& names);

}  // namespace podium::lake
