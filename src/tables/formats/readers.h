#pragma once

// Each format's side of outside.h.

#include <string>

#include "tables/formats/outside.h"

namespace podium::formats {

bool IsIcebergMetadataFile(std::string_view location);
Result<std::string> IcebergVersion(lake::Services services, const std::string& location);
Result<OutsideRows> ReadIceberg(lake::Services services, const std::string& location);

Result<std::string> DeltaVersion(lake::Services services, const std::string& location);
Result<OutsideRows> ReadDelta(lake::Services services, const std::string& location);

Result<std::string> HudiVersion(lake::Services services, const std::string& location);
Result<OutsideRows> ReadHudi(lake::Services services, const std::string& location);

}  // namespace podium::formats
