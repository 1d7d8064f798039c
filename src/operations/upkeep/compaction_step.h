#pragma once

#include <cstdint>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::upkeep {

/// The bytes that one run may still write again.
struct Budget {
  int64_t bytes = 0;
  bool ran_out = false;
};

/// Does the compaction that is due, within the budget. When none is, it reads only manifests.
///
/// Small files are merged in tiers, so a row is written again only a few times in its life. Files
/// up to `spared_sequence_number` stay unless they are very many: a table that is made from this
/// one has seen them, and would otherwise have to compare all their rows.
Result<void> CompactStep(const step::Context& context, const lake::TablePtr& table,
                         int64_t spared_sequence_number, Budget& budget);

}  // namespace podium::upkeep
