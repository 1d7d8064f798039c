#pragma once

#include "stages/learning/train.h"
#include "stages/step/context.h"

namespace podium::serving {

/// What people did with the lists that they were shown before `context.now`, by any ranking that
/// learns from the same events as `spec`. It gives those lists, within `most_bytes`, with their
/// logged values for `inputs`, and sets the `correction` of the events that they led to.
Result<std::vector<learning::LabelledList>> ReadFeedback(const step::Context& context,
                                                         const project::RankingSpec& spec,
                                                         std::span<const learning::Input> inputs,
                                                         learning::Interactions& interactions,
                                                         int64_t most_bytes);

}  // namespace podium::serving
