#pragma once

#include "operations/forget/erasure.h"

namespace podium::operations {

/// A query of (_position, owner, is_certain) for the rows of `bronze.impressions`. One without a
/// user goes by its device's logins, among which are the requests that named both. One without a
/// device either goes by an id in `with`, such as a session's, that only one user's rows have.
Result<std::string> OwnersOfImpressions(Erasure& erasure, const lake::Table& impressions);

}  // namespace podium::operations
