#pragma once

#include "base/text.h"
#include "tables/iceberg/metadata.h"

namespace podium::iceberg {

/// False if a table's properties say that others, such as a catalog's branches, may need files
/// that it no longer names. No snapshot may then be expired, and no file removed.
inline bool IsGcEnabled(const Properties& properties) {
  const auto setting = properties.find("gc.enabled");
  return setting == properties.end() || EqualsIgnoringCase(setting->second, "true");
}

}  // namespace podium::iceberg
