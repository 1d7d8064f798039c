#include <array>

#include "base/text.h"
#include "tables/catalog/rest_server/table_updates.h"

namespace podium::catalog {
namespace {

/// A requirement that one member of the table has a given value.
struct Assertion {
  std::string_view type;
  const char* argument;
  const char* member;
};

constexpr auto kAssertions = std::to_array<Assertion>({
    {"assert-table-uuid", "uuid", "table-uuid"},
    {"assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id"},
    {"assert-current-schema-id", "current-schema-id", "current-schema-id"},
    {"assert-last-assigned-partition-id", "last-assigned-partition-id", "last-partition-id"},
    {"assert-default-spec-id", "default-spec-id", "default-spec-id"},
    {"assert-default-sort-order-id", "default-sort-order-id", "default-sort-order-id"},
});

Result<void> Expect(std::string_view what, const Document& actual, const Document& expected) {
  if (actual == expected) return {};
  return Fail(Code::kConflict, Format("another writer changed the table: {} is {}, not {}", what,
                                      TextOf(actual), TextOf(expected)));
}

Result<void> Check(const Document& table, const Document& requirement) {
  const std::string type = requirement.at("type");
  if (type == "assert-create") {
    if (table.is_null()) return {};
    return Fail(Code::kConflict, "the table already exists");
  }
  if (type == "assert-ref-snapshot-id") {
    const std::string ref = requirement.at("ref");
    return Expect(Format("`{}`", ref), Member(Member(RefsOf(table), ref), "snapshot-id"),
                  Member(requirement, "snapshot-id"));
  }
  for (const Assertion& assertion : kAssertions) {
    if (type != assertion.type) continue;
    return Expect(assertion.member, Member(table, assertion.member),
                  requirement.at(assertion.argument));
  }
  return Fail(Code::kBadInput, Format("unknown requirement `{}`", type));
}

}  // namespace

Result<void> CheckRequirements(const Document& table, const Document& requirements) {
  for (const Document& requirement : requirements) PODIUM_TRY(Check(table, requirement));
  return {};
}

}  // namespace podium::catalog
