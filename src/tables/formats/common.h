#pragma once

// What the readers and writers of all formats share.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tables/lake/contents.h"

namespace podium::formats {

using lake::Unsupported;

/// What follows the last slash, and what precedes it.
std::string_view NameOf(std::string_view location);
std::string_view FolderOf(std::string_view location);

/// `location` from `folder` on, if it is under it.
std::optional<std::string_view> PathUnder(std::string_view folder, std::string_view location);

/// Up to 18 digits after any zeros, and nothing else.
std::optional<int64_t> ParseDigits(std::string_view text);

/// Makes the names in a local folder durable, if there is one. A view acts on what it lists, which
/// a process that died, or a removal, may have left unsynced.
Result<void> SyncFolder(std::string_view location);

/// For removals that must take effect in order.
Result<void> RemoveDurably(storage::ObjectStore& store, const std::string& location);

/// Refuses what the engine cannot hold: no fields, or two whose names differ only in case.
Result<void> CheckFieldNames(const std::vector<iceberg::Field>& fields);

/// One slice of all rows per file. A negative `record_count` is read from the file's footer.
Result<lake::Slices> WholeFiles(lake::Services services, std::vector<iceberg::DataFile> files,
                                const std::shared_ptr<const lake::NameMapping>& mapping);

}  // namespace podium::formats
