#pragma once

#include "operations/verify/verify.h"

namespace podium::serving {

/// The test `served`, for each feature group: the records that online stores are filled from give
/// gold's values at gold's clock, and a shared store, if the project has one, holds just those
/// records. Likewise each ranking's model loads, from the lake and from that store.
std::vector<operations::Finding> AuditServedValues(operations::Session& session);

}  // namespace podium::serving
