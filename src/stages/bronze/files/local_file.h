#pragma once

#include <memory>
#include <string>

#include "inputs/files/content.h"
#include "inputs/files/reader.h"
#include "io/storage/scratch_folder.h"
#include "stages/bronze/files/ledger.h"
#include "stages/bronze/files/source_files.h"

namespace podium::bronze {

/// A source file's content. A remote one is downloaded to the scratch folder when first needed, and
/// stays there for as long as this. It must outlive its readers, and the arguments must outlive it.
class LocalFile {
 public:
  LocalFile(const SourceFile& file, const files::OpenContext& context)
      : file_(file), context_(context) {}

  [[nodiscard]] const SourceFile& file() const { return file_; }

  /// The reader's dialect is what the file itself shows: `EffectiveDialect` applies the source's
  /// `date_order` and `decimal` whenever a row is read.
  [[nodiscard]] Result<std::unique_ptr<files::Reader>> Open(files::ReadOptions options,
                                                            files::Digester* digester = nullptr);

  /// Of its first `size` bytes, or of all if there are fewer.
  [[nodiscard]] Result<files::Digest> DigestOfStart(int64_t size = INT64_MAX);

  enum class Overlap { kNone, kSame, kLonger };

  /// Whether it starts with the content that `entry` has read.
  [[nodiscard]] Result<Overlap> Compare(const LedgerEntry& entry);

 private:
  Result<std::string> Fetch();

  const SourceFile& file_;
  const files::OpenContext& context_;
  std::unique_ptr<storage::ScratchFolder> download_;
  std::string download_path_;
};

void SetContent(LedgerEntry& entry, const files::Digest& digest);

/// Stands for the settings that shape a file's records.
std::string SettingsHash(const files::ReadOptions& options);

/// The next link of `LedgerEntry::hash`.
int64_t ChainRecord(int64_t chain, const files::Record& record);

/// Whether `record` starts with the text of `entry`'s open last record.
bool ExtendsOpenRecord(const files::Record& record, const LedgerEntry& entry);

/// What `files::OpenReader` needs from outside: a Parquet reader that gives each row as a JSON
/// object, and `scratch_folder`. Thread-safe, and it must outlive the readers opened with it.
files::OpenContext MakeOpenContext(const std::string& scratch_folder);

}  // namespace podium::bronze
