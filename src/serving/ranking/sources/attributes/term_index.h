#pragma once

#include <map>

#include "serving/ranking/sources/attributes/terms.h"
#include "serving/ranking/sources/catalogue.h"

namespace podium::serving {

struct DescribedItem {
  std::vector<AttributeTerm> terms;
  std::optional<learning::ItemIndex> known_as;  ///< Nothing if it is new.
};

using DescribedItems = std::map<std::string, DescribedItem, std::less<>>;

/// Items are alike by the cosine of their terms. A term weighs the log of how rare it is, or
/// nothing if only one item has it, and is scaled so that an attribute gains nothing by having
/// many.
std::shared_ptr<const Catalogue> IndexByTerms(const DescribedItems& items);

}  // namespace podium::serving
