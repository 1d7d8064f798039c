#pragma once

// A shared store names the lake that it came from, so that two lakes never write the same keys.

#include "project/project.h"
#include "serving/store/store.h"
#include "tables/lake/lake.h"

namespace podium::serving {

/// The lake's root, this machine's name, and the UUIDs of the bronze tables.
Result<std::string> OwnerRecord(lake::Lake& lake, const project::Project& project);

/// Whether the store names an owner. kBusy if that is another lake than the one of `ours`.
Result<bool> CheckOwner(Store& store, std::string_view ours);

}  // namespace podium::serving
