#pragma once

#include <string>

#include "records/reader.h"

namespace podium::bronze {

/// What `records::OpenReader` needs from outside: a Parquet reader that gives each row as a JSON
/// object, and `scratch_folder`. Thread-safe, and it must outlive the readers opened with it.
records::OpenContext MakeOpenContext(const std::string& scratch_folder);

}  // namespace podium::bronze
