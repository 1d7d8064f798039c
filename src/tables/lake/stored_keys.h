#pragma once

// What Podium adds to a table's Iceberg metadata.

#include <string>
#include <string_view>

#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/commit.h"
#include "tables/iceberg/metadata.h"
#include "tables/lake/table.h"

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

// The table properties below describe the rows, and so must roll back with them. Each snapshot's
// summary holds a copy.

/// The time before which `retain` last dropped rows, and `retain` as it then was.
inline constexpr const char* kRetainedFromProperty = "podium.retained-from";
inline constexpr const char* kRetainedForProperty = "podium.retained-for";

/// How many rows a silver table's source had lost to `retain` when the table was last built from
/// scratch.
inline constexpr const char* kBuiltWithoutProperty = "podium.built-without-rows";

/// Copies them from the change's draft into its summary.
void RecordRowProperties(iceberg::TableChange& change);

/// Sets them in `properties` as they were when the rows of `then` were current.
void RestoreRowProperties(const Table& then, iceberg::Properties& properties);

/// A table property: the other formats that show the table, such as `delta,hudi`. It is `none`
/// once there are no more, and missing if there never were any.
inline constexpr const char* kPublishProperty = "podium.publish";

inline bool IsPublishedAs(const iceberg::TableMetadata& table, std::string_view format) {
  const auto formats = table.properties.find(kPublishProperty);
  return formats != table.properties.end() && formats->second.contains(format);
}

/// yyyyMMddHHmmssSSS, as Hudi spells an instant. Each data file's name ends with one.
inline std::string InstantDigits(Micros instant) {
  std::string digits = FormatInstant(instant - (instant % kSecond));
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  return digits + Format("{:03}", instant % kSecond / 1000);
}

}  // namespace podium::lake
