#pragma once

#include <span>

#include "io/sql/value.h"

namespace podium::serving {

/// Something that items can have in common: an attribute's value, a word of it, or the range that
/// it is in. It is a hash, whose lowest byte numbers the attribute.
using AttributeTerm = uint64_t;

/// Set in the term of a range.
inline constexpr AttributeTerm kRangeBit = 0x100;

inline uint8_t AttributeOf(AttributeTerm term) { return static_cast<uint8_t>(term); }

/// Each once, attribute by attribute. `values` begin with those of `attributes`.
std::vector<AttributeTerm> TermsOf(std::span<const sql::Column> attributes,
                                   std::span<const sql::Value> values);

}  // namespace podium::serving
