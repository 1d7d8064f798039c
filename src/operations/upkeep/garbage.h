#pragma once

// The files in a table's folder that no kept snapshot names, and when each may go.

#include <map>
#include <sstream>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::upkeep {

using StoredFiles = std::vector<storage::StoredFile>;

/// Files go by their names alone, which are unique. So no other spelling of a folder, as after a
/// move or through a link, can make a needed file look unused.
using FileNames = std::unordered_set<std::string>;

std::string FileNameOf(std::string_view location);

/// Which of a table's files to look at. Its metadata files, manifest lists and manifests are few,
/// however many files of rows it has.
enum class FileScope { kAll, kMetadata };

/// Every file that the version or one of its snapshots names. It fails if any manifest cannot be
/// read, as nothing is then known to be unused.
Result<FileNames> ReachableFiles(storage::ObjectStore& store, const iceberg::TableVersion& version,
                                 FileScope scope = FileScope::kAll);

struct GracePeriod {
  /// For other engines' queries, whose readers leave no mark.
  Micros for_readers = kHour;
  /// For a file that a write may yet commit.
  Micros for_writers = 3 * kDay;
  /// Whether Podium's own running readers count. A preview is one itself.
  bool for_marks = true;
};

struct UnusedTimes {
  Micros noticed = 0;       ///< By then, no kept snapshot named the file.
  Micros last_current = 0;  ///< After that, the current version did not.
};

struct Garbage {
  FileScope scope = FileScope::kAll;
  StoredFiles due;
  int64_t waiting = 0;                        ///< Files that a reader or a writer may still need.
  std::map<std::string, UnusedTimes> unused;  ///< Those that only readers may need, by name.
};

/// All that no kept snapshot names, however new, but for the files of Delta and Hudi views.
/// Nothing is listed for a table whose folder is not inside the lake. It does not ask
/// `IsGcEnabled`.
Result<StoredFiles> UnusedFiles(lake::Lake& lake, const iceberg::TableVersion& version,
                                FileScope scope = FileScope::kAll);

/// False if the table has `gc.enabled=false`, as Nessie's do: others may need files that it no
/// longer names.
Result<bool> IsGcEnabled(lake::Lake& lake, const lake::TableName& name,
                         const iceberg::TableMetadata& table);

/// Nothing is due unless `IsGcEnabled`, or if the lake has a later commit than `version`.
/// `once_committed` are files known to have been in the table,
/// and so not part of a write.
Result<Garbage> FindGarbage(const step::Context& context, const lake::TableName& name,
                            const iceberg::TableVersion& version, const GracePeriod& grace,
                            const FileNames& once_committed = {},
                            FileScope scope = FileScope::kAll);

/// Removes what is due, and notes the rest for the next time.
Result<void> Collect(const step::Context& context, const lake::TableName& name,
                     const Garbage& garbage);

/// Also removes the local folders that this leaves empty, whose names show partition values.
Result<void> RemoveFiles(lake::Lake& lake, const StoredFiles& files);

/// The files of the silver and gold tables that Podium dropped, or never came to commit, by table.
/// That the catalog lacks a table is not enough.
Result<std::map<lake::TableName, StoredFiles>> FilesOfDroppedTables(lake::Lake& lake);

/// Podium's tables whose old files it may not remove, each with why and what to do: those that are
/// not `IsGcEnabled`, and those that left the catalog without Podium dropping them.
Result<std::map<lake::TableName, Error>> TablesThatKeepFiles(lake::Lake& lake);

/// Whether the file's name follows one of Podium's own patterns.
bool IsNamedByPodium(std::string_view name);

/// Whether the folder is under the lake's root, and not by way of a symbolic link.
bool IsInsideLake(const lake::Lake& lake, const std::string& folder);

// What cleaning remembers between runs, in small text files. Losing one only delays it, so
// failures are ignored.

/// Empty if the note is missing, or in a format that this version does not know.
std::istringstream ReadNote(const step::Context& context, const std::string& name);

/// Empty text removes the note. After a crash, it may be cut short.
void WriteNote(const step::Context& context, const std::string& name, const std::string& text);

}  // namespace podium::upkeep
