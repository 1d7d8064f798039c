#include "stages/bronze/stream_source.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/stream_settings.h"

namespace podium::bronze {
namespace {

/// Each start of a server begins a stream, and every snapshot repeats the positions.
constexpr int kLogStreamsKept = 4;

bool IsLogStream(std::string_view name) { return name.starts_with(streams::kLogStreamPrefix); }

/// Those that were just read stay, since a server has yet to learn how far they got.
void DropOldLogStreams(streams::Positions& positions,
                       const std::vector<streams::LogFile>& just_read) {
  std::vector<std::string> names;
  for (const auto& [name, cursor] : positions) {
    if (IsLogStream(name)) names.push_back(name);
  }
  for (const std::string& name : names | std::views::reverse | std::views::drop(kLogStreamsKept)) {
    const auto is_of_it = [&](const streams::LogFile& file) { return file.name.stream == name; };
    if (std::ranges::none_of(just_read, is_of_it)) positions.erase(name);
  }
}

void SetRecord(std::span<sql::VectorWriter> out, size_t row, const streams::Record& record) {
  const bool is_text = IsUtf8(record.data);
  if (is_text) {
    out[kData].SetText(row, record.data);
  } else {
    out[kData].SetText(row, EscapeInvalidUtf8(record.data));
  }
  out[kRawBytes].SetTextOrNull(row, is_text ? "" : record.data);
  out[kProblem].SetTextOrNull(row,
                              is_text || !record.problem.empty()
                                  ? record.problem
                                  : "the record is not UTF-8; a stream's records must be JSON");
  out[kSourceFile].SetText(row, record.stream);
  out[kOffset].SetInteger(row, record.offset);
}

}  // namespace

StreamSource::StreamSource(const step::Context& context, const project::BronzeSpec& source,
                           const Head& head, std::vector<streams::LogFile> log_files)
    : now_(context.now),
      batch_(head.last_batch + 1),
      envelope_(source),
      log_files_(std::move(log_files)),
      reading_{.next = head.positions} {
  readers_.push_back(std::make_unique<streams::LogReader>(log_files_, reading_));
}

Result<std::shared_ptr<StreamSource>> StreamSource::Open(const step::Context& context,
                                                         const project::BronzeSpec& source,
                                                         const lake::Table* table, const Head& head,
                                                         std::vector<streams::LogFile> log_files) {
  std::shared_ptr<StreamSource> rows(new StreamSource(context, source, head, std::move(log_files)));
  if (table != nullptr) PODIUM_TRY(rows->RecallForgottenStreams(*table));
  if (const auto& settings = source.stream) {
    const streams::Source* backend = PODIUM_TRY(streams::FindSource(settings->kind));
    rows->readers_.push_back(backend->Read(*settings, rows->reading_));
  }
  return rows;
}

/// A file of a stream older than those remembered outlived its commit, or came back from a backup.
Result<void> StreamSource::RecallForgottenStreams(const lake::Table& table) {
  std::string newest;
  for (const auto& [name, cursor] : reading_.next) {
    if (IsLogStream(name)) newest = name;
  }
  for (const streams::LogFile& file : log_files_) {
    const std::string& name = file.name.stream;
    if (name > newest || reading_.next.contains(name)) continue;
    const sql::Relation rows = PODIUM_TRY(table.Scan());
    reading_.next[name] = streams::Cursor::AtOffset(PODIUM_TRY(table.services().engine.Integer(
        PODIUM_SQL("SELECT max(_offset) + 1 FROM {rows} WHERE _source_file = {name}", rows,
                   sql::QuoteText(name)))));
  }
  return {};
}

bool StreamSource::Next(streams::Record& record) {
  for (; current_ < readers_.size(); ++current_) {
    const Result<bool> found = readers_[current_]->Next(record);
    if (!found) failures_.push_back(found.error());
    if (found.value_or(false)) return true;
  }
  return false;
}

size_t StreamSource::Fill(std::span<sql::VectorWriter> out) {
  size_t count = 0;
  std::unique_lock lock(mutex_);
  streams::Record record;
  for (size_t bytes = 0; count < sql::kBatchRows && bytes < kMostBytesPerFill && Next(record);
       ++count) {
    SetRecord(out, count, record);
    out[kBatchId].SetInteger(count, batch_);
    out[kReceivedAt].SetInteger(count, record.received_at.value_or(now_));
    out[kSequence].SetInteger(count, rows_++);
    bytes += record.data.size();
  }
  lock.unlock();
  if (count == 0) return 0;
  out[kDialect].FillText(count, kStreamDialect);
  envelope_.Fill(out, count, kStreamDialect);
  return count;
}

std::vector<std::unique_ptr<streams::Reader>> StreamSource::Conclude(Head& head,
                                                                     step::Outcome& outcome) {
  head.positions = reading_.next;
  DropOldLogStreams(head.positions, log_files_);
  outcome.notes.append_range(reading_.notes);
  outcome.problems.append_range(reading_.losses);
  outcome.problems.append_range(failures_);
  // The engine keeps this source for as long as it lives, and must not keep their connections.
  return std::move(readers_);
}

}  // namespace podium::bronze
