#include "serving/ranking/quota.h"

#include <algorithm>

namespace podium::serving {
namespace {

void AddClaims(size_t limit, const sql::Value& value, const sql::Type& type,
               Quota::Claims& claims) {
  if (value.is_null) return;
  if (type.kind == sql::Kind::kList) {
    for (const sql::Value& part : value.parts)
      AddClaims(limit, part, type.children[0].type, claims);
    return;
  }
  Quota::Claims::value_type claim(limit, "");
  sql::EncodeValue(value, type, claim.second);
  if (!std::ranges::contains(claims, claim)) claims.push_back(std::move(claim));
}

}  // namespace

Result<std::vector<Quota::Claims>> Quota::ClaimsOf(const RankingParts& parts, const Scope& scope,
                                                   std::span<const Entity> items) {
  std::vector<Claims> claims(items.size());
  for (size_t limit = 0; limit < parts.limits.size(); ++limit) {
    const Selector& by = *parts.limits[limit];
    const std::vector<sql::Value> values = PODIUM_TRY(by.Compute(scope, items));
    for (size_t i = 0; i < items.size(); ++i) AddClaims(limit, values[i], by.type(), claims[i]);
  }
  return claims;
}

bool Quota::Take(const Claims& claims) {
  for (const auto& [limit, value] : claims) {
    if (taken_[limit][value] >= limits_[limit].most) return false;
  }
  for (const auto& [limit, value] : claims) ++taken_[limit][value];
  return true;
}

}  // namespace podium::serving
