#pragma once

#include "serving/impressions/impression.h"
#include "serving/ranking/directory.h"

namespace podium::serving {

/// The ranking that a person gets, by weighted rendezvous hashing of the experiment's name, each
/// variant's and the person. So when one variant's weight changes, people move only into or out of
/// it. Without a person it is the first variant that has weight.
const std::string& ChooseVariant(const project::ExperimentSpec& experiment,
                                 std::string_view person);

/// These follow the logins that the rankings' own groups know, or else any group. While the store
/// is out of reach, a device stands for itself.
Requester Identify(const Visitor& visitor, const Directory& directory, const Ranker& ranker);
Requester Identify(const Visitor& visitor, const Directory& directory,
                   const project::ExperimentSpec& experiment);

}  // namespace podium::serving
