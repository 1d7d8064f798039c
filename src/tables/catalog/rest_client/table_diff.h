#pragma once

// A REST catalog takes a list of updates, where other catalogs take a finished metadata file.

#include "tables/catalog/document.h"

namespace podium::catalog {

/// The updates that turn the table `base` into `next`. A null `base` creates it.
Document UpdatesBetween(const Document& base, const Document& next);

/// The requirements that the table is still `current`; with null, that there is none.
Document RequirementsOf(const Document& current);

/// Whether what was drafted on one version of a table is right for the other too.
bool HaveSameState(const Document& left, const Document& right);

}  // namespace podium::catalog
