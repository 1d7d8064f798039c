#pragma once

#include <string>
#include <vector>

namespace podium::formats {

/// The names of the metadata files that SQLite catalogs give as current for a local table. It looks
/// in the three folders above `table_folder`, where PyIceberg's and Podium's own are usually kept,
/// and passes over any file that is no such catalog.
std::vector<std::string> NamedByNearbyCatalogs(const std::string& table_folder);

}  // namespace podium::formats
