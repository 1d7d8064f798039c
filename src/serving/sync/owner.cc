#include "serving/sync/owner.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>

#include "base/text.h"
#include "serving/store/layout.h"

namespace podium::serving {
namespace {

struct Owner {
  explicit Owner(ByteReader in) : root(in.Sized()), machine(in.Sized()) {
    while (!in.rest().empty()) tables.push_back(in.Sized());
  }

  std::string_view root;
  std::string_view machine;
  std::vector<std::string_view> tables;
};

/// Whether `lake` is the one that `earlier` was: unchanged, restored or built anew in its place,
/// opened at the same address from another machine, or moved on its machine. A copy is not.
bool IsSameLake(const Owner& lake, const Owner& earlier) {
  const bool shares_a_table =
      std::ranges::find_first_of(lake.tables, earlier.tables) != lake.tables.end();
  if (lake.root == earlier.root) return lake.machine == earlier.machine || shares_a_table;
  std::error_code problem;
  return lake.machine == earlier.machine && shares_a_table && earlier.root.starts_with('/') &&
         !std::filesystem::exists(earlier.root, problem) && !problem;
}

}  // namespace

Result<std::string> OwnerRecord(lake::Lake& lake, const project::Project& project) {
  std::array<char, HOST_NAME_MAX + 1> machine{};
  gethostname(machine.data(), HOST_NAME_MAX);
  std::string record;
  AppendSized(record, lake.address().root);
  AppendSized(record, machine.data());
  for (const project::BronzeSpec& source : project.bronze) {
    const lake::TablePtr table = PODIUM_TRY(lake.Find(source.table.name));
    if (table != nullptr) AppendSized(record, table->metadata().uuid);
  }
  return record;
}

Result<bool> CheckOwner(Store& store, std::string_view ours) {
  const Record record = PODIUM_TRY(store.GetOne(kOwnerSpace, kOnlyKey));
  if (record == nullptr) return false;
  const Owner theirs{ByteReader(*record)};
  if (IsSameLake(Owner(ByteReader(ours)), theirs)) return true;
  return Fail(Code::kBusy,
              Format("{} holds the features of another lake, {} on {}", store.traits().name,
                     EscapeInvalidUtf8(theirs.root), EscapeInvalidUtf8(theirs.machine)),
              store.traits().handover_hint);
}

}  // namespace podium::serving
