#pragma once

#include "operations/forget/erasure.h"

namespace podium::operations {

/// Adds to `erasure.forgotten` what makes `ForgottenFilter` claim every bronze row that is to go.
/// Those are the people's own rows, unreadable rows of which they are plainly the user, and rows
/// that are no one's and in which a distinctive id occurs. Writes nothing.
Result<void> SearchForPeople(Erasure& erasure);

}  // namespace podium::operations
