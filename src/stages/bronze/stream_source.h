#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "inputs/streams/log_reader.h"
#include "io/sql/function.h"
#include "stages/bronze/envelope.h"
#include "stages/bronze/table.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::bronze {

/// The bronze rows of one batch of streamed records: the log's, then the back end's.
class StreamSource : public sql::RowSource {
 public:
  /// Reads what `log_files` and the source's topics hold past `head`. `table` is null if it is new.
  /// `context` and `source` must outlive the reading.
  static Result<std::shared_ptr<StreamSource>> Open(const step::Context& context,
                                                    const project::BronzeSpec& source,
                                                    const lake::Table* table, const Head& head,
                                                    std::vector<streams::LogFile> log_files);

  [[nodiscard]] const std::vector<sql::Column>& columns() const override { return Columns(); }
  size_t Fill(std::span<sql::VectorWriter> out) override;

  /// Once it has been read: moves `head` past its records, and reports what happened. Gives the
  /// readers, which refer to it, to be acknowledged once its rows are committed.
  [[nodiscard]] std::vector<std::unique_ptr<streams::Reader>> Conclude(Head& head,
                                                                       step::Outcome& outcome);

 private:
  StreamSource(const step::Context& context, const project::BronzeSpec& source, const Head& head,
               std::vector<streams::LogFile> log_files);

  Result<void> RecallForgottenStreams(const lake::Table& table);
  bool Next(streams::Record& record);

  Micros now_;
  int64_t batch_;
  EnvelopeFiller envelope_;
  std::vector<streams::LogFile> log_files_;

  std::mutex mutex_;
  streams::Reading reading_;
  std::vector<std::unique_ptr<streams::Reader>> readers_;
  size_t current_ = 0;  ///< Among the readers.
  std::vector<Error> failures_;
  int64_t rows_ = 0;
};

}  // namespace podium::bronze
