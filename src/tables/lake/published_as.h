#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/metadata.h"

namespace podium::lake {

/// A table property: the other formats that show the table, such as `delta,hudi`. It is `none`
/// once there are no more, and missing if there never were any.
inline constexpr const char* kPublishProperty = "podium.publish";

inline bool IsPublishedAs(const iceberg::TableMetadata& table, std::string_view format) {
  const auto formats = table.properties.find(kPublishProperty);
  return formats != table.properties.end() && formats->second.contains(format);
}

/// yyyyMMddHHmmssSSS, as Hudi spells an instant. Each data file's name ends with one.
inline std::string InstantDigits(Micros instant) {
  std::string digits = FormatInstant(instant - (instant % kSecond));
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  return digits + Format("{:03}", instant % kSecond / 1000);
}

}  // namespace podium::lake
