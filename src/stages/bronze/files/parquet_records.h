#pragma once

#include <string>

#include "inputs/files/reader.h"

namespace podium::bronze {

/// What `files::OpenReader` needs from outside: a Parquet reader that gives each row as a JSON
/// object, and `scratch_folder`. Thread-safe, and it must outlive the readers opened with it.
files::OpenContext MakeOpenContext(const std::string& scratch_folder);

}  // namespace podium::bronze
