#pragma once

#include "base/hash.h"
#include "base/text.h"
#include "project/ranking.h"

namespace podium::learning {

/// Says what a ranking's items are. It begins each `Model::definition`, so that a model can stand
/// in after any edit but one that gives the ids another meaning.
inline std::string SubjectOf(const project::LearnSpec& learn) {
  return HashHex(learn.from.ToString() + "." + ToLower(learn.item.name));
}

}  // namespace podium::learning
