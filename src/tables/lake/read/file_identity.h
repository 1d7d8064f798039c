#pragma once

#include <string>

#include "tables/iceberg/data_file.h"

namespace podium::lake {

/// Equal within one table only for files that have the same rows. A path is not enough: another
/// engine may take a file out of the table, write it anew and add it again.
/// It is the path, a line break, and a last line that tells such files apart.
std::string FileIdentity(const iceberg::DataFile& file);

}  // namespace podium::lake
