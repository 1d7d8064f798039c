#pragma once

#include <memory>

#include "operations/forget/forget.h"
#include "stages/bronze/erased/forgotten.h"

namespace podium::operations {

/// Adds to `forgotten` what makes `ForgottenFilter` claim every bronze row that is to go. Those
/// are the people's own rows, unreadable rows in which an id occurs, and rows that are no one's
/// and in which a distinctive id occurs. The context's project is `WithFormerTables`. Writes
/// nothing.
Result<void> SearchForPeople(const step::Context& context, const ForgetOptions& options,
                             const std::shared_ptr<bronze::Forgotten>& forgotten, Receipt& receipt);

}  // namespace podium::operations
