#pragma once

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/fields.h"

namespace podium::project {

Result<void> CheckTableName(const std::string& name, const Place& place);

/// Reads the keys that any table takes, and refuses all others but `own_keys`.
Result<TableSettings> ParseTableSettings(const Yaml& entry, const std::string& layer,
                                         Names own_keys);

}  // namespace podium::project
