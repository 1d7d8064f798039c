#pragma once

// Evidence that a source file is still being written. An object in a bucket never gives any.

#include "stages/bronze/files/source_files.h"

namespace podium::bronze {

/// A last line that looks cut off is taken as unfinished until its file has been still this long.
inline constexpr Micros kSettleTime = kMinute;

/// Whether it was modified within `kSettleTime` of being asked.
bool IsRecent(const SourceFile& file);

/// Whether it has changed or gone since it was listed.
bool HasChanged(const SourceFile& file);

/// Whether a process on this machine has it open for writing. Only the file's owner is told.
bool HasWriter(const SourceFile& file);

/// Either of those. Before saying no, it waits until the file is a second old.
bool IsBeingWritten(const SourceFile& file);

}  // namespace podium::bronze
