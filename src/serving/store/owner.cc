#include "serving/store/owner.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>

#include "base/text.h"
#include "serving/store/layout.h"

namespace podium::serving {

Result<Owner> Owner::Of(lake::Lake& lake, const project::Project& project) {
  std::array<char, HOST_NAME_MAX + 1> machine{};
  gethostname(machine.data(), HOST_NAME_MAX);
  Owner owner{lake.address().root, machine.data()};
  for (const project::BronzeSpec& source : project.bronze) {
    if (const lake::TablePtr table = PODIUM_TRY(lake.Find(source.table.name)))
      owner.tables.insert(table->metadata().uuid);
  }
  return owner;
}

Owner Owner::Decode(std::string_view record) {
  ByteReader in(record);
  Owner owner{std::string(in.Sized()), std::string(in.Sized())};
  while (!in.rest().empty()) owner.tables.emplace(in.Sized());
  return owner;
}

std::string Owner::Encode() const {
  std::string record;
  AppendSized(record, root);
  AppendSized(record, machine);
  for (const std::string& table : tables) AppendSized(record, table);
  return record;
}

bool Owner::Succeeds(const Owner& earlier) const {
  const bool shares_a_table = std::ranges::any_of(
      tables, [&](const std::string& table) { return earlier.tables.contains(table); });
  if (root == earlier.root) return machine == earlier.machine || shares_a_table;
  std::error_code problem;
  return machine == earlier.machine && shares_a_table && earlier.root.starts_with('/') &&
         !std::filesystem::exists(earlier.root, problem) && !problem;
}

Result<bool> CheckOwner(Store& store, const Owner& ours) {
  const Record record = PODIUM_TRY(store.GetOne(kOwnerSpace, kOnlyKey));
  if (record == nullptr) return false;
  const Owner theirs = Owner::Decode(*record);
  if (ours.Succeeds(theirs)) return true;
  return Fail(Code::kBusy,
              Format("{} holds the features of another lake, {} on {}", store.wording().name,
                     EscapeInvalidUtf8(theirs.root), EscapeInvalidUtf8(theirs.machine)),
              store.wording().handover_hint);
}

}  // namespace podium::serving
