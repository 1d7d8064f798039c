#pragma once

#include "operations/run/session.h"
#include "stages/features/training/labels.h"

namespace podium::cli {

/// The rows of a CSV, JSON Lines or Parquet file, or else of a table. `argument` is what gave the
/// name.
Result<features::Labels> OpenGivenRows(operations::Session& session, const std::string& name,
                                       std::string_view argument);

}  // namespace podium::cli
