#include "stages/bronze/erased/impression_claim.h"

#include <algorithm>
#include <span>

#include "inputs/values/json/json.h"
#include "stages/identity/person.h"

namespace podium::bronze {
namespace {

bool NamesErased(const values::JsonNode& object, const Forgotten& forgotten,
                 const std::vector<std::string>& joined_people) {
  const auto is_distinctive = [](const Word& word) { return IsDistinctive(word.text); };
  const auto is_held = [&](const Word& word) {
    return is_distinctive(word) && forgotten.HoldsDevice(word.text);
  };
  const auto is_their_id = [&](const values::JsonNode& node) {
    const bool is_of_person = node.key == "user_id" || node.key == identity::kPerson ||
                              std::ranges::contains(joined_people, node.key);
    if (!is_of_person || node.is_container() || node.kind == values::JsonKind::kNull) return false;
    const std::string_view device = identity::WithoutAnonymousPrefix(node.text);
    return forgotten.HasUser(node.text) || (device != node.text && forgotten.HoldsDevice(device));
  };
  return std::ranges::any_of(std::span(&object + 1, object.descendants), is_their_id) ||
         forgotten.IsMentionedIn(object.json, Forgotten::Kind::kUser, is_distinctive) ||
         forgotten.IsMentionedIn(object.json, Forgotten::Kind::kDevice, is_held);
}

}  // namespace

std::vector<std::string> JoinedPeople(const project::Project& project) {
  std::vector<std::string> names;
  for (const project::RankingSpec& ranking : project.rankings) {
    for (const auto& [name, group] : ranking.with) {
      const auto spec = std::ranges::find(project.features, group, &project::FeatureSpec::name);
      const project::SilverSpec* table = project.FindSilver(spec->from);
      if (table != nullptr &&
          (spec->entity.name == table->person || identity::IsStitched(*table, spec->entity.name))) {
        names.push_back(name);
      }
    }
  }
  return names;
}

Claim ClaimOnImpression(std::string_view json, const Forgotten& forgotten,
                        const std::vector<std::string>& joined_people) {
  thread_local values::JsonParser parser;
  const values::JsonNode* record = parser.Parse(json);
  if (record == nullptr) return Claim::kNone;
  for (const char* field : {"user_id", identity::kPerson}) {
    const std::string_view id = record->TextAt(field);
    if (!id.empty() && forgotten.HasUser(id)) return Claim::kFinal;
  }
  for (const char* field : {"with", "context"}) {
    const values::JsonNode* object = record->Find(field);
    if (object != nullptr && NamesErased(*object, forgotten, joined_people)) return Claim::kFinal;
  }
  if (record->Find("user_id") != nullptr) return Claim::kNone;
  return forgotten.ClaimOn(record->TextAt("anonymous_id"), ParseIsoInstant(record->TextAt("time")));
}

}  // namespace podium::bronze
