#pragma once

// Whose the records of `bronze.impressions` are. No silver table need read them to tell.

#include "project/project.h"
#include "stages/bronze/erased/forgotten.h"

namespace podium::bronze {

/// The names under which the project's rankings take a person's id in `with`.
std::vector<std::string> JoinedPeople(const project::Project& project);

/// An impression is theirs if it was asked or ranked for them, came from their device without a
/// user, or names them in `with` or `context`. There, an id that is not distinctive counts only
/// under one of `joined_people`, `user_id` and `person_id`.
Claim ClaimOnImpression(std::string_view json, const Forgotten& forgotten,
                        const std::vector<std::string>& joined_people);

}  // namespace podium::bronze
