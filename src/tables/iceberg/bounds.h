#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "tables/iceberg/data_file.h"

namespace podium::iceberg {

/// How many characters of a string, or bytes of a binary, `SetBounds` keeps.
inline constexpr size_t kBoundLength = 16;

/// The specification's single-value encoding. `value` is not null.
std::string EncodeLiteral(const Type& type, const Literal& value);

/// Also reads bytes written before an int became a long, or a float a double.
Result<Literal> DecodeLiteral(const Type& type, std::string_view bytes);

/// Records that `field` lies in [least, greatest]. Long strings and binaries are shortened so
/// that the range still holds, and zeros take the sign that widens it. A null or NaN end is left
/// out.
void SetBounds(DataFile& file, const Field& field, const Literal& least, const Literal& greatest);

}  // namespace podium::iceberg
