#pragma once

#include <memory>
#include <optional>

#include "base/result.h"
#include "bronze/ledger.h"
#include "bronze/source_files.h"
#include "records/reader.h"

namespace podium::bronze {

/// A last line with no line break is taken as unfinished until its file has been still this long.
inline constexpr Micros kSettleTime = kMinute;

/// The records of one file that bronze does not have yet. One thread at a time.
///
/// A file that begins with the records read before has grown, and gives only the rest. Any other
/// file was rewritten, and gives them all.
class Arrival {
 public:
  /// `before` is the file's ledger entry, or null. The arguments must outlive the object.
  Arrival(const SourceFile& file, const LedgerEntry* before, int64_t batch);

  [[nodiscard]] Result<void> Open(const records::ReadOptions& options,
                                  const records::OpenContext& context);

  /// Null at the end, which closes the file. The record lasts until the next call.
  [[nodiscard]] Result<const records::Record*> Next();

  [[nodiscard]] const SourceFile& file() const { return file_; }
  [[nodiscard]] int64_t bytes_read() const { return reader_ ? reader_->bytes_read() : file_.size; }

  /// The ledger entry for what has been given so far.
  [[nodiscard]] const LedgerEntry& entry() const { return entry_; }

  [[nodiscard]] bool was_rewritten() const { return was_rewritten_; }

  /// The line on which an unfinished record was left for a later run.
  [[nodiscard]] std::optional<int64_t> waiting_line() const { return waiting_line_; }

  /// Where bronze holds the first part of a record that is now given whole.
  struct Fragment {
    int64_t batch;
    int64_t offset;
  };
  [[nodiscard]] std::optional<Fragment> completed_fragment() const { return completed_fragment_; }

 private:
  Result<bool> SkipKnownRecords();
  [[nodiscard]] bool MayBeUnfinished() const;
  [[nodiscard]] bool IsTabular() const;
  [[nodiscard]] int64_t HashWithRecord() const;
  void Count();

  const SourceFile& file_;
  const LedgerEntry* before_;
  int64_t batch_;
  std::unique_ptr<records::Reader> reader_;
  records::Record record_;
  bool record_is_pending_ = false;
  LedgerEntry entry_;
  bool was_rewritten_ = false;
  std::optional<int64_t> waiting_line_;
  std::optional<Fragment> completed_fragment_;
};

}  // namespace podium::bronze
