#include "tables/hudi/file_groups.h"

#include <algorithm>
#include <tuple>

#include "tables/formats/common.h"
#include "tables/hudi/file_names.h"

namespace podium::formats::hudi {
namespace {

/// A partition and a file id.
using GroupId = std::pair<std::string, std::string>;

struct Member {
  FileName name;
  const storage::StoredFile* file = nullptr;

  bool operator<(const Member& other) const {
    return std::tie(name.instant, name.log_version, name.write_token) <
           std::tie(other.name.instant, other.name.log_version, other.name.write_token);
  }
};

struct Members {
  Member base;
  std::vector<Member> logs;
};

Result<std::set<GroupId>> ReplacedGroups(storage::ObjectStore& store, const Timeline& timeline) {
  std::set<GroupId> groups;
  for (const auto& [requested, instant] : timeline.completed) {
    if (!instant.replaces) continue;
    const Commit commit = PODIUM_TRY(ReadCommit(store, instant));
    for (const auto& [partition, ids] : commit.replaced) {
      for (const std::string& id : ids) groups.emplace(partition, id);
    }
  }
  return groups;
}

std::map<GroupId, Members> GatherMembers(const std::string& table,
                                         const std::vector<storage::StoredFile>& files,
                                         const Timeline& timeline) {
  std::set<std::string_view> partitions = {table};
  for (const storage::StoredFile& file : files) {
    if (NameOf(file.location).starts_with(kPartitionMarker)) {
      partitions.insert(FolderOf(file.location));
    }
  }
  std::map<GroupId, Members> groups;
  for (const storage::StoredFile& file : files) {
    const std::string partition(FolderOf(PathUnder(table, file.location).value_or("")));
    if (!partitions.contains(FolderOf(file.location)) || partition.starts_with(".hoodie")) continue;
    if (const auto log = ParseLogFileName(NameOf(file.location))) {
      groups[{partition, log->file_id}].logs.push_back({*log, &file});
    }
    const auto base = ParseBaseFileName(NameOf(file.location));
    if (base && timeline.IsCommitted(base->instant)) {
      Member& newest = groups[{partition, base->file_id}].base;
      newest = std::max(newest, Member{*base, &file});
    }
  }
  return groups;
}

/// Before version 8 a log is named for the base file that it follows. Since then it is named for
/// its own commit, and a base file holds what had finished when its compaction was planned.
bool Follows(const FileName& log, const FileName& base, const Timeline& timeline, int64_t version) {
  if (version < 8) return log.instant >= base.instant;
  const auto commit = timeline.completed.find(log.instant);
  if (commit != timeline.completed.end()) return commit->second.completed >= base.instant;
  return timeline.IsCommitted(log.instant) && log.instant >= base.instant;
}

}  // namespace

Result<std::vector<FileGroup>> FindFileGroups(storage::ObjectStore& store, const std::string& table,
                                              const std::vector<storage::StoredFile>& files,
                                              const Timeline& timeline, int64_t version) {
  const std::set<GroupId> replaced = PODIUM_TRY(ReplacedGroups(store, timeline));
  std::vector<FileGroup> groups;
  for (auto& [id, members] : GatherMembers(table, files, timeline)) {
    if (replaced.contains(id)) continue;
    FileGroup group;
    if (members.base.file != nullptr) group.base = *members.base.file;
    std::ranges::sort(members.logs, std::less());
    for (const Member& log : members.logs) {
      if (Follows(log.name, members.base.name, timeline, version)) {
        group.logs.push_back(log.file->location);
      }
    }
    if (members.base.file != nullptr || !group.logs.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace podium::formats::hudi
