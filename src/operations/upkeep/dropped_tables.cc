// The folders of tables that the catalog does not have.

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "operations/upkeep/garbage.h"
#include "operations/upkeep/revision.h"
#include "tables/iceberg/table_name.h"
#include "tables/lake/integrity/catalog_check.h"

namespace podium::upkeep {
namespace {

using lake::TableName;
using storage::StoredFile;
using Folders = std::map<TableName, StoredFiles>;

/// Bronze, and the records of what it has read and of runs, cannot be made again. So their files
/// stay whatever has happened to them.
bool IsDerived(TableRole role) {
  return role != TableRole::kBronze && role != TableRole::kLedger && role != TableRole::kMeta;
}

Result<Folders> FoldersWithNoTable(lake::Lake& lake, bool only_derived) {
  Folders folders;
  for (const std::string_view space : iceberg::kPipelineSpaces) {
    if (only_derived && !IsDerived(iceberg::RoleOfSpace(space))) continue;
    const std::string folder = Format("{}/{}", lake.store().Root(), space);
    if (!IsInsideLake(lake, folder)) continue;
    StoredFiles files = PODIUM_TRY(lake.store().List(folder));
    for (StoredFile& file : files) {
      const std::string within = file.location.substr(folder.size() + 1);
      folders[{std::string(space), within.substr(0, within.find('/'))}].push_back(std::move(file));
    }
  }
  const std::vector<TableName> names = lake.List();
  for (const TableName& name : names) folders.erase(name);
  if (folders.empty()) return folders;
  for (const TableName& name : names) {
    // It may have been renamed, and kept its folder.
    const lake::TablePtr table = PODIUM_TRY(lake.Find(name));
    if (table == nullptr) continue;
    const std::filesystem::path home = table->metadata().location;
    folders.erase({home.parent_path().filename(), home.filename()});
  }
  return folders;
}

enum class Orphan { kRemovable, kSomeoneElses, kGcIsOff, kUnexplained };

Result<Orphan> Diagnose(lake::Lake& lake, const TableName& name, const StoredFiles& files,
                        const lake::CommitMarks& all_marks) {
  const auto marks = all_marks.find(name);
  const bool is_dropped = marks != all_marks.end() && lake::IsDropped(marks->second);
  const auto newest = std::ranges::find_last_if(files, [](const StoredFile& file) {
                        return file.location.ends_with(".metadata.json");
                      }).begin();
  if (newest == files.end()) {
    // What is left of a first write, or of a removal, that was cut short.
    const bool is_ours = std::ranges::all_of(
        files, [](const StoredFile& file) { return IsNamedByPodium(FileNameOf(file.location)); });
    if (!is_ours) return Orphan::kSomeoneElses;
    return marks == all_marks.end() || is_dropped ? Orphan::kRemovable : Orphan::kUnexplained;
  }
  const Result<iceberg::TableVersion> last = iceberg::LoadVersion(lake.store(), newest->location);
  if (!last && last.error().code == Code::kIo) return std::unexpected(last.error());
  if (!last) return Orphan::kUnexplained;
  if (!lake::IsMadeByPodium(last->metadata)) return Orphan::kSomeoneElses;
  if (!is_dropped) return Orphan::kUnexplained;
  return PODIUM_TRY(IsGcEnabled(lake, name, last->metadata)) ? Orphan::kRemovable
                                                             : Orphan::kGcIsOff;
}

}  // namespace

Result<Folders> FilesOfDroppedTables(lake::Lake& lake) {
  Folders folders = PODIUM_TRY(FoldersWithNoTable(lake, /*only_derived=*/true));
  const lake::CommitMarks marks = PODIUM_TRY(lake::ReadCommitMarks(lake.store()));
  Folders dropped;
  for (auto& [name, files] : folders) {
    const Orphan orphan = PODIUM_TRY(Diagnose(lake, name, files, marks));
    if (orphan == Orphan::kRemovable) dropped[name] = std::move(files);
  }
  return dropped;
}

Result<std::map<TableName, Error>> TablesThatKeepFiles(lake::Lake& lake) {
  std::map<TableName, Error> reasons;
  for (const lake::TablePtr& table : PODIUM_TRY(OwnTables(lake))) {
    if (!PODIUM_TRY(IsGcEnabled(lake, table->name(), table->metadata()))) {
      reasons[table->name()] = {
          Code::kUnsupported, "it has `gc.enabled=false`, so its old files stay",
          "once no branch or tag of the catalog needs them, set that table property to `true`"};
    }
  }
  const Folders folders = PODIUM_TRY(FoldersWithNoTable(lake, /*only_derived=*/false));
  const lake::CommitMarks marks = PODIUM_TRY(lake::ReadCommitMarks(lake.store()));
  for (const auto& [name, files] : folders) {
    const Orphan orphan = PODIUM_TRY(Diagnose(lake, name, files, marks));
    if (orphan != Orphan::kGcIsOff && orphan != Orphan::kUnexplained) continue;
    reasons[name] = {Code::kUnsupported,
                     orphan == Orphan::kGcIsOff
                         ? "it was dropped with `gc.enabled=false`, so its files stay"
                         : "it is not in the catalog, but Podium did not drop it",
                     Format("register it in the catalog again, or remove {}/{}/{}",
                            lake.store().Root(), name.space, name.name)};
  }
  return reasons;
}

}  // namespace podium::upkeep
