#pragma once

#include "serving/store/delta.h"
#include "stages/step/context.h"

namespace podium::serving {

/// Each device's latest `Login`, from `identity.TABLE`, for a copy that has the version `held`.
///
/// That table does not say which of two users logged in last at one instant, so their logins are
/// read from silver. Where they cannot be, the device has no user.
Result<Delta> ReadLinks(const step::Context& context, const lake::Table& links,
                        const std::string& held);

}  // namespace podium::serving
