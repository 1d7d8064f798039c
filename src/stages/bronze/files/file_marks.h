#pragma once

// Marks say cheaply which files are worth comparing: a file may be one that the ledger knows only
// if the two share a mark. Their content then decides.

#include <string>
#include <vector>

#include "stages/bronze/files/ledger.h"
#include "stages/bronze/files/source_files.h"

namespace podium::bronze {

struct Mark {
  std::string text;
  /// Whether it ties two files so closely that the new one may have more records.
  bool allows_growth = false;
  /// Whether two deliveries are unlikely to share it.
  bool shows_origin = false;
  /// Whether any two files with equal content share it.
  bool is_of_content = false;
};

/// Of an entry whose file is no longer under its name. Equal content is enough only in the run
/// that first misses it; later, equal content is a new delivery unless the file shows its origin.
std::vector<std::string> MarksOfMissing(const LedgerEntry& entry);

/// To look for among those, the closest first.
std::vector<Mark> MarksOfNew(const SourceFile& file);
Mark HeadMark(int64_t head_hash);

/// Of a file that is still there, and to look for among those: a hard link, or its name with a
/// suffix such as `.gz` or `.1`.
std::vector<std::string> MarksOfOriginal(const SourceFile& file);
std::vector<std::string> MarksOfCopy(const SourceFile& file);

/// Whether content is all that could tie `file` to `entry`, had it been moved: no inode is known,
/// or it was packed or unpacked on the way.
bool MayHaveLostOrigin(const SourceFile& file, const LedgerEntry& entry);

bool IsPackedName(std::string_view name);

/// Whether two names differ only in digits, as those of daily exports do, and not by rotation.
bool AreInSeries(std::string_view left, std::string_view right);

/// Whether `file` was given the modification time of `original`, as gzip and zstd do.
bool HasTimeOf(const SourceFile& file, const SourceFile& original);

}  // namespace podium::bronze
