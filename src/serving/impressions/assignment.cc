#include "serving/impressions/assignment.h"

#include <cmath>

#include "base/hash.h"
#include "stages/identity/blocked_ids.h"
#include "stages/identity/person.h"

namespace podium::serving {
namespace {

bool KnowsLogins(const std::shared_ptr<Group>& group) {
  return group != nullptr && !group->shape().linked_by.empty();
}

const Group* FindLogins(const Ranker& ranker) {
  const Inputs& inputs = ranker.inputs();
  if (KnowsLogins(inputs.histories)) return inputs.histories.get();
  return KnowsLogins(inputs.users) ? inputs.users.get() : nullptr;
}

const Group* FindLogins(const Directory& directory) {
  for (const auto& [name, group] : directory.groups) {
    if (group && KnowsLogins(*group)) return group->get();
  }
  return nullptr;
}

Requester IdentifyBy(const Visitor& visitor, const Directory& directory, const Group* logins) {
  if (logins == nullptr) logins = FindLogins(directory);
  const auto unless_blocked = [&](std::string_view id) {
    return identity::IsBlockedId(id, directory.blocked_ids) ? std::string_view() : id;
  };
  Requester requester{unless_blocked(visitor.user_id.value_or("")),
                      unless_blocked(visitor.anonymous_id.value_or(""))};
  // A caller may pass a `person_id` on as it found it.
  if (logins != nullptr && requester.user.starts_with(identity::kAnonymousPrefix)) {
    requester.device = identity::WithoutAnonymousPrefix(std::exchange(requester.user, ""));
  }
  if (!requester.user.empty() || requester.device.empty()) {
    requester.person = requester.user;
  } else if (logins == nullptr) {
    requester.person = requester.device;
  } else {
    requester.person =
        logins->PersonAt(requester.device).value_or(identity::AnonymousPerson(requester.device));
  }
  return requester;
}

}  // namespace

const std::string& ChooseVariant(const project::ExperimentSpec& experiment,
                                 std::string_view person) {
  // People would change variants if this arithmetic ever did.
  const uint64_t seed = Hash64(person, Hash64(experiment.name));
  const std::string* chosen = &experiment.variants.front().ranking;
  double earliest = INFINITY;
  for (const auto& [ranking, weight] : experiment.variants) {
    if (weight <= 0) continue;
    if (person.empty()) return ranking;
    const double uniform = (static_cast<double>(Hash64(ranking, seed) >> 12) + 0.5) * 0x1p-52;
    const double arrival = -std::log(uniform) / weight;
    if (arrival >= earliest) continue;
    earliest = arrival;
    chosen = &ranking;
  }
  return *chosen;
}

Requester Identify(const Visitor& visitor, const Directory& directory, const Ranker& ranker) {
  return IdentifyBy(visitor, directory, FindLogins(ranker));
}

Requester Identify(const Visitor& visitor, const Directory& directory,
                   const project::ExperimentSpec& experiment) {
  const Group* logins = nullptr;
  for (const project::ExperimentSpec::Variant& variant : experiment.variants) {
    const auto entry = directory.rankings.find(variant.ranking);
    if (logins != nullptr || entry == directory.rankings.end() || !entry->second.ranker) continue;
    logins = FindLogins(**entry->second.ranker);
  }
  return IdentifyBy(visitor, directory, logins);
}

}  // namespace podium::serving
