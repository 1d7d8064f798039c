#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

#include "base/result.h"
#include "tables/iceberg/commit.h"

namespace podium::upkeep {

/// Files go by their names alone, which are unique. So no other spelling of a folder, as after a
/// move or through a link, can make a needed file look unused.
using FileNames = std::unordered_set<std::string>;

std::string FileNameOf(std::string_view location);

/// Every file that the version or one of its snapshots names. It fails if any manifest cannot be
/// read, as nothing is then known to be unused.
Result<FileNames> ReachableFiles(storage::ObjectStore& store, const iceberg::TableVersion& version);

}  // namespace podium::upkeep
