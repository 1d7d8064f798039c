#include "tables/hudi/files.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "tables/formats/common.h"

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

std::optional<FileName> ParseBaseFileName(std::string_view name) {
  constexpr std::string_view kExtension = ".parquet";
  if (!name.ends_with(kExtension) || name.starts_with('.')) return {};
  name.remove_suffix(kExtension.size());
  const std::vector<std::string> parts = Split(name, "_");
  if (parts.size() != 3 || !IsInstant(parts[2])) return {};
  return FileName{.file_id = parts[0], .instant = parts[2], .write_token = parts[1]};
}

std::optional<FileName> ParseLogFileName(std::string_view name) {
  if (!name.starts_with('.')) return {};
  const std::vector<std::string> words = Split(name.substr(1), ".");
  if (words.size() != 3 || words[1] != "log") return {};
  const std::vector<std::string> owner = Split(words[0], "_");
  const std::vector<std::string> place = Split(words[2], "_");
  if (owner.size() != 2 || !IsInstant(owner[1]) || place.empty()) return {};
  const std::optional<int64_t> version = ParseDigits(place[0]);
  if (!version) return {};
  return FileName{owner[0], owner[1], *version, place.size() > 1 ? place[1] : ""};
}

bool IsInstant(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<Micros> ParseInstant(std::string_view text) {
  if (text.size() != std::string_view("yyyyMMddHHmmssSSS").size()) return {};
  return ParseIsoInstant(Format("{}-{}-{}T{}:{}:{}.{}", text.substr(0, 4), text.substr(4, 2),
                                text.substr(6, 2), text.substr(8, 2), text.substr(10, 2),
                                text.substr(12, 2), text.substr(14)));
}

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
