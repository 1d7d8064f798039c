#include "stages/bronze/files/file_probe.h"

#include <set>
#include <unordered_map>

#include "base/hash.h"
#include "inputs/files/dialect_text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "stages/bronze/exclusion.h"

namespace podium::bronze {
namespace {

/// An encoding in which any bytes are valid.
constexpr const char* kAnyBytes = "iso-8859-1";

uint64_t HashOfAscii(std::string_view text) {
  std::string ascii(text);
  std::erase_if(ascii, [](char c) { return (c & 0x80) != 0; });
  return Hash64(ascii);
}

/// `HashOfAscii` of the latest row at each `_offset` of a file.
Result<std::unordered_map<int64_t, uint64_t>> AsciiOfRows(const lake::Table& table,
                                                          const std::string& name) {
  std::unordered_map<int64_t, uint64_t> hashes;
  const sql::Relation rows = PODIUM_TRY(table.Scan());
  const std::string query = PODIUM_SQL(R"(
      SELECT _offset, arg_max(_data, _batch_id) FROM {rows}
      WHERE _source_file = {name} AND _data IS NOT NULL GROUP BY 1)",
                                       rows, sql::QuoteText(name));
  PODIUM_TRY(table.services().engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      hashes[batch[0].At<int64_t>(row)] = HashOfAscii(batch[1].Text(row));
    }
  }));
  return hashes;
}

/// The first records of a file, as many as an entry has read.
struct KnownRecords {
  int64_t last_offset = 0;
  bool has_more = false;
};

/// `agrees(record, is_last)` judges each in turn.
template <typename Agrees>
Result<std::optional<KnownRecords>> ReadKnown(files::Reader& reader, const LedgerEntry& entry,
                                              Agrees agrees) {
  files::Record record;
  for (int64_t count = 1; count <= entry.records; ++count) {
    if (!PODIUM_TRY(reader.Next(record)) || !agrees(record, count == entry.records)) {
      return std::nullopt;
    }
  }
  const int64_t last_offset = record.position;
  return KnownRecords{last_offset, PODIUM_TRY(reader.Next(record))};
}

}  // namespace

FileProbe::Found FileProbe::Continue(const LedgerEntry& entry) {
  // Excluding a file's batches and touching it asks for it to be read under today's settings.
  const bool is_asked_for =
      entry.settings != SettingsHash(source_.read) && AreBatchesExcluded(source_, entry);
  if (entry.last_offset == 0) {
    const bool was_guessed =
        source_.read.encoding.empty() && !files::EncodingOf(entry.dialect).empty();
    if (is_asked_for && !was_guessed) return ByRecords(entry, source_.read);
    Found found = ByRecordsOfOldRelease(entry);
    if (found && *found) return found;
    if (auto same = PODIUM_TRY(ByBytes(entry))) return same;
    return found;
  }
  if (!is_asked_for) {
    if (auto same = PODIUM_TRY(ByBytes(entry))) return same;
  }
  return ByRecords(entry, source_.read);
}

FileProbe::Found FileProbe::ContinueMoved(const LedgerEntry& entry) {
  if (file_.is_remote() && entry.fingerprint == file_.fingerprint) return Renamed(entry, false);
  return entry.content_size > 0 ? ByBytes(entry) : ByRecordsOfOldRelease(entry);
}

Result<files::Digest> FileProbe::DigestOfStart(int64_t size) {
  return PODIUM_TRY(Local())->DigestOfStart(size);
}

Result<const LocalFile*> FileProbe::Local() {
  if (!local_) local_ = PODIUM_TRY(LocalFile::Fetch(file_.path, context_));
  return &*local_;
}

FileProbe::Found FileProbe::ByBytes(const LedgerEntry& entry) {
  const LocalFile::Overlap overlap = PODIUM_TRY(PODIUM_TRY(Local())->Compare(entry));
  if (overlap == LocalFile::Overlap::kNone) return std::nullopt;
  return Renamed(entry, overlap == LocalFile::Overlap::kLonger || entry.fingerprint.empty());
}

FileProbe::Found FileProbe::ByRecords(const LedgerEntry& entry, const files::ReadOptions& options,
                                      Test test) {
  const bool is_by_ascii = test == Test::kAsciiOfRows;
  std::unordered_map<int64_t, uint64_t> rows;
  if (is_by_ascii) rows = PODIUM_TRY(AsciiOfRows(*table_, entry.name));

  int64_t chain = 0;
  bool last_goes_on = false;
  const auto has_same_hash = [&](const files::Record& record, bool is_last) {
    const int64_t before = std::exchange(chain, ChainRecord(chain, record));
    if (!is_last || chain == entry.hash) return true;
    last_goes_on = before == entry.hash_before_open && ExtendsOpenRecord(record, entry);
    return last_goes_on;
  };
  bool was_compared = false;
  const auto has_same_ascii = [&](const files::Record& record, bool is_last) {
    const auto row = rows.find(record.position);
    if (row == rows.end()) return was_compared || !is_last;
    const bool is_same =
        row->second == HashOfAscii(record.data) || row->second == HashOfAscii(record.written);
    last_goes_on = !is_same && is_last && entry.open_length > 0 && was_compared;
    was_compared = true;
    return is_same || last_goes_on;
  };

  files::Digester digester;
  const auto reader = PODIUM_TRY(PODIUM_TRY(Local())->Open(options, &digester));
  const std::optional<KnownRecords> known =
      PODIUM_TRY(is_by_ascii ? ReadKnown(*reader, entry, has_same_ascii)
                             : ReadKnown(*reader, entry, has_same_hash));
  if (!known) return std::nullopt;

  LedgerEntry next = Renamed(entry, known->has_more || last_goes_on);
  if (entry.last_offset != 0 && entry.last_offset != known->last_offset) next.lines_moved = 1;
  next.last_offset = known->last_offset;
  next.settings = is_by_ascii ? "" : SettingsHash(options);
  SetContent(next, digester.digest());
  return next;
}

/// Release 0.1.0 recorded neither a file's bytes nor the settings that it was read under, so the
/// likely settings are tried. It guessed an encoding for each record, and a file in which the
/// guesses differed is compared with its rows, by their ASCII characters.
FileProbe::Found FileProbe::ByRecordsOfOldRelease(const LedgerEntry& entry) {
  Found found = ByRecords(entry, source_.read);
  const std::string encoding = files::EncodingOf(entry.dialect);
  std::vector<files::ReadOptions> likely = {source_.read, {}, source_.read};
  for (files::ReadOptions& options : likely) options.encoding = encoding;
  likely.back().header = source_.read.header.value_or(source_.read.columns.empty());
  // It took some tables for titles.
  likely.back().skip_rows =
      source_.read.skip_rows.or_else([&] { return files::TitleLinesOf(entry.dialect); });

  std::set<std::string> tried = {SettingsHash(source_.read)};
  for (const files::ReadOptions& options : likely) {
    if (found && *found) break;
    if (!tried.insert(SettingsHash(options)).second) continue;
    if (Found other = ByRecords(entry, options); other && *other) found = std::move(other);
  }
  if ((found && *found) || encoding != kGuessedEncoding) return found;
  likely.front().encoding = kAnyBytes;
  Found other = ByRecords(entry, likely.front(), Test::kAsciiOfRows);
  return other && *other ? other : found;
}

LedgerEntry FileProbe::Renamed(LedgerEntry entry, bool has_more) const {
  entry.name = file_.name;
  entry.fingerprint = has_more ? "" : file_.fingerprint;
  entry.inode = file_.inode;
  entry.status.clear();
  return entry;
}

}  // namespace podium::bronze
