#pragma once

#include <optional>

#include "project/spec.h"
#include "stages/bronze/files/ledger.h"
#include "stages/bronze/files/local_file.h"
#include "stages/bronze/files/source_files.h"

namespace podium::bronze {

/// Tells whether a file is one that the ledger knows, perhaps grown. The arguments must outlive it.
class FileProbe {
 public:
  /// `table` is the source's bronze table, if it has one yet.
  FileProbe(const SourceFile& file, const project::BronzeSpec& source, const lake::Table* table,
            const files::OpenContext& context)
      : file_(file), source_(source), table_(table), context_(context) {}

  /// If the file starts with the bytes that `entry` has read, or else with its records: the entry
  /// under the file's name, with no fingerprint if there may be more to read.
  [[nodiscard]] Result<std::optional<LedgerEntry>> Continue(const LedgerEntry& entry);

  /// Likewise for a file that had another name. Equal records count only if the bytes are unknown.
  [[nodiscard]] Result<std::optional<LedgerEntry>> ContinueMoved(const LedgerEntry& entry);

  [[nodiscard]] Result<files::Digest> DigestOfStart(int64_t size = INT64_MAX);

 private:
  using Found = Result<std::optional<LedgerEntry>>;

  enum class Test { kHash, kAsciiOfRows };

  Result<const LocalFile*> Local();
  Found ByBytes(const LedgerEntry& entry);
  Found ByRecords(const LedgerEntry& entry, const files::ReadOptions& options,
                  Test test = Test::kHash);
  Found ByRecordsOfOldRelease(const LedgerEntry& entry);
  [[nodiscard]] LedgerEntry Renamed(LedgerEntry entry, bool has_more) const;

  const SourceFile& file_;
  const project::BronzeSpec& source_;
  const lake::Table* table_;
  const files::OpenContext& context_;
  std::optional<LocalFile> local_;
};

}  // namespace podium::bronze
