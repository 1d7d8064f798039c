#pragma once

// What Podium adds to a table's Iceberg metadata.

#include <string_view>

namespace podium::lake {

/// A table property: the version of Podium's own conventions. It marks the tables that it made.
inline constexpr const char* kFormatVersionProperty = "podium.format-version";
inline constexpr int kFormatVersion = 2;

/// In a snapshot's summary: see `Table::version`.
inline constexpr const char* kVersionKey = "podium.version";

/// In a snapshot's summary, before each name of `Table::progress`.
inline constexpr std::string_view kProgressPrefix = "podium.progress.";

/// In a snapshot's summary, before each name of `TableWriter::Note`.
inline constexpr std::string_view kNotePrefix = "podium.note.";

}  // namespace podium::lake
