#pragma once

// Fewer terms for the same values. All are of one measure and lie in the past, and windows only
// move forward, so a term never outlasts a newer one.

#include <vector>

#include "stages/features/summary/terms.h"

namespace podium::features {

/// Leaves them newest first, ties by the greater key.
void KeepNewest(std::vector<Term>& terms, size_t count);

/// For any aggregate but `last`. Their times are rounded to the hop.
void MergeTerms(const Operation& operation, std::vector<Term>& terms);

}  // namespace podium::features
