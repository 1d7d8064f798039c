#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "io/storage/object_service.h"
#include "project/project.h"

namespace podium::bronze {

struct SourceFile {
  std::string path;  ///< Absolute.
  std::string name;  ///< For `_source_file`: relative to the project, unless its glob is absolute.
  int64_t size = 0;
  Micros modified = 0;
  /// Differs after any write to the file, even one that restores its size and time. Its words are
  /// the size, then the times of modification and of change, or in a bucket the entity tag.
  std::string fingerprint;
  /// Stays through a rename, and is never another file's. Empty if there is no such thing.
  std::string inode;

  [[nodiscard]] bool is_remote() const { return storage::IsRemote(path); }
};

/// A regular file on this machine; nothing if there is none at `path`.
std::optional<SourceFile> DescribeFile(const std::string& path, std::string name);

struct Listing {
  std::vector<SourceFile> files;  ///< By name, each once.
  std::vector<Error> problems;    ///< Folders and links that could not be followed.
};

/// Expands globs: `*`, `?` and `[…]` within a name, and `**` for any folders. A folder that
/// matches stands for the files under it. Wildcards pass over the lake, hidden files, and the
/// temporary files and markers that writers leave.
Listing ListFiles(const project::Settings& settings, const std::vector<std::string>& globs);

/// The absolute form of a file's name, by which the ledger knows it.
std::string FileKey(const std::string& project_folder, const std::string& name);

}  // namespace podium::bronze
