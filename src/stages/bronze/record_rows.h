#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "inputs/files/reader.h"
#include "io/sql/function.h"
#include "stages/bronze/envelope.h"

namespace podium::bronze {

/// A record that is read again. The views last until the next is asked for.
struct Reread {
  files::Record record;
  std::string dialect;
  int64_t tag = 0;  ///< Says what it is read from.
};

/// Records as rows with bronze's columns. `_sequence` holds the tag, and the columns that say
/// where and when a row arrived are null.
class RecordRows : public sql::RowSource {
 public:
  /// Gives the next record, or false at the end.
  using Next = std::function<Result<bool>(Reread&)>;

  /// `source` must outlive the reading.
  RecordRows(const project::BronzeSpec& source, Next next)
      : envelope_(source), next_(std::move(next)) {}

  [[nodiscard]] const std::vector<sql::Column>& columns() const override;
  size_t Fill(std::span<sql::VectorWriter> out) override;

  /// Lets go of what `next` holds, and tells whether it ended without an error.
  [[nodiscard]] Result<void> Finish();

 private:
  bool Advance();

  EnvelopeFiller envelope_;
  std::mutex mutex_;
  Next next_;
  Reread current_;
  bool is_pending_ = false;
  Result<bool> has_more_ = true;
};

}  // namespace podium::bronze
