#pragma once

// The deletion vector that Iceberg's Puffin files and Delta's vector files share:
//
//   4 bytes   the size of the next two, big-endian
//   4 bytes   D1 D3 39 64
//   bitmap    64-bit roaring, portable
//   4 bytes   CRC-32 of the two before, big-endian

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "tables/lake/read/row_set.h"

namespace podium::lake {

/// 64-bit positions: by their upper half, the set of their lower halves.
using WidePositions = std::map<uint32_t, RowSet>;

std::string EncodeDeletionVector(const RowSet& deleted);

/// Checks the size and the checksum. Positions past 32 bits name no row that Podium can read.
Result<RowSet> DecodeDeletionVector(std::string_view blob);

/// Reads the second and third parts alone, as Delta inlines them.
Result<WidePositions> DecodePositions(std::string_view bytes);

}  // namespace podium::lake
