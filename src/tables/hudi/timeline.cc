#include "tables/hudi/timeline.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/text.h"
#include "tables/formats/common.h"
#include "tables/hudi/avro_values.h"
#include "tables/hudi/files.h"
#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/avro/encoder.h"
#include "tables/iceberg/json.h"

namespace podium::formats::hudi {
namespace {

using iceberg::Json;

/// What precedes `.requested` or `.inflight`, or ends the name. A plain commit in flight has none.
constexpr auto kWritingActions =
    std::to_array<std::string_view>({"commit", "deltacommit", "replacecommit", "compaction",
                                     "logcompaction", "clustering", "inflight"});

/// Readers fill in the fields that this leaves out.
constexpr std::string_view kCommitFields = R"(
{"name":"partitionToWriteStats","default":null,"type":["null",{"type":"map","values":
 {"type":"array","items":{"type":"record","name":"HoodieWriteStat","fields":[
  {"name":"fileId","type":["null","string"],"default":null},
  {"name":"path","type":["null","string"],"default":null},
  {"name":"prevCommit","type":["null","string"],"default":null},
  {"name":"partitionPath","type":["null","string"],"default":null},
  {"name":"numWrites","type":["null","long"],"default":null},
  {"name":"numInserts","type":["null","long"],"default":null},
  {"name":"totalWriteBytes","type":["null","long"],"default":null},
  {"name":"fileSizeInBytes","type":["null","long"],"default":null}]}}}]},
{"name":"compacted","type":["null","boolean"],"default":null},
{"name":"extraMetadata","type":["null",{"type":"map","values":"string"}],"default":null},
{"name":"operationType","type":["null","string"],"default":null})";

constexpr std::string_view kReplacedField = R"(,
{"name":"partitionToReplaceFileIds","default":null,
 "type":["null",{"type":"map","values":{"type":"array","items":"string"}}]})";

Result<std::string> AsJson(std::string bytes) {
  if (bytes.empty()) return "{}";
  if (!bytes.starts_with("Obj\1")) return bytes;
  const iceberg::avro::Container container = PODIUM_TRY(iceberg::avro::ReadContainer(bytes));
  std::string json;
  PODIUM_TRY(container.ForEach([&](iceberg::avro::Decoder& decoder, const auto& type) {
    AppendAvroAsJson(json, decoder, type);
  }));
  return json;
}

void ReadFields(const Json& json, Commit& commit) {
  for (const auto& [partition, files] : json.Peek("partitionToWriteStats").Members()) {
    for (const Json& file : files.Items()) {
      if (const Json path = file.Peek("path"); path.exists()) {
        commit.written.push_back({path.String(), file.Peek("numWrites").LongOr(0),
                                  file.Peek("fileSizeInBytes").LongOr(0)});
      }
    }
  }
  for (const auto& [partition, ids] : json.Peek("partitionToReplaceFileIds").Members()) {
    for (const Json& id : ids.Items()) commit.replaced[partition].insert(id.String());
  }
  for (const auto& [key, value] : json.Peek("extraMetadata").Members()) {
    if (value.exists()) commit.extra[key] = value.String();
  }
}

void EncodeWritten(iceberg::avro::Encoder& out, const Commit::Written& file) {
  const std::string id = ParseBaseFileName(file.path).value_or(FileName()).file_id;
  for (const std::string_view text : {id.c_str(), file.path.c_str(), "null", ""}) {
    out.Optional(true);
    out.Bytes(text);
  }
  for (const int64_t number : {file.rows, file.rows, file.size_bytes, file.size_bytes}) {
    out.Optional(true);
    out.Long(number);
  }
}

}  // namespace

bool Timeline::IsCommitted(const std::string& requested) const {
  if (begun.contains(requested) || completed.empty()) return completed.contains(requested);
  const auto start = std::ranges::find_if(
      begun, [&](const std::string& instant) { return !savepoints.contains(instant); });
  return requested < (start != begun.end() ? *start : *begun.rbegin());
}

std::vector<const Instant*> Timeline::ByCompletion() const {
  std::vector<const Instant*> instants;
  instants.reserve(completed.size());
  for (const auto& [requested, instant] : completed) instants.push_back(&instant);
  std::ranges::sort(instants, [](const Instant* left, const Instant* right) {
    return std::tie(left->completed, left->requested) >
           std::tie(right->completed, right->requested);
  });
  return instants;
}

Timeline FindTimeline(const std::string& folder, const std::vector<storage::StoredFile>& files) {
  Timeline timeline;
  for (const storage::StoredFile& file : files) {
    if (FolderOf(file.location) != folder) continue;
    const std::vector<std::string> words = Split(NameOf(file.location), ".");
    if (words.size() < 2) continue;
    const std::vector<std::string> times = Split(words[0], "_");
    if (times.empty() || !std::ranges::all_of(times, IsInstant)) continue;
    if (words[1] == "savepoint") timeline.savepoints.insert(times.front());
    if (!std::ranges::contains(kWritingActions, words[1])) continue;
    timeline.begun.insert(times.front());
    if (words.size() > 2 || !words[1].ends_with("commit")) continue;
    timeline.completed[times.front()] = {times.front(), times.back(), words[1] == "replacecommit",
                                         file.location};
  }
  return timeline;
}

Result<Commit> ReadCommit(storage::ObjectStore& store, const Instant& instant) {
  Commit commit;
  const Result<void> read =
      AsJson(PODIUM_TRY(store.Read(instant.location))).and_then([&](const std::string& json) {
        return iceberg::ReadJson(json, [&](Json& root) { ReadFields(root, commit); });
      });
  if (!read) return Within(NameOf(instant.location), read.error());
  return commit;
}

std::string EncodeCommit(const Commit& commit, bool replaces) {
  iceberg::avro::Encoder out;
  out.Optional(true);
  if (!commit.written.empty()) {
    out.Long(1);
    out.Bytes("");
    out.Items(commit.written, [&](const Commit::Written& file) { EncodeWritten(out, file); });
  }
  out.Long(0);
  out.Optional(true);
  out.Bool(false);
  out.Optional(true);
  out.Items(commit.extra, [&](const auto& entry) {
    out.Bytes(entry.first);
    out.Bytes(entry.second);
  });
  out.Optional(true);
  out.Bytes(replaces ? "INSERT_OVERWRITE" : "BULK_INSERT");
  if (replaces) {
    out.Optional(true);
    out.Items(commit.replaced, [&](const auto& partition) {
      out.Bytes(partition.first);
      out.Items(partition.second, [&](const std::string& id) { out.Bytes(id); });
    });
  }
  const std::string schema = Format(
      R"({{"type":"record","namespace":"org.apache.hudi.avro.model","name":"{}","fields":[{}{}]}})",
      replaces ? "HoodieReplaceCommitMetadata" : "HoodieCommitMetadata", kCommitFields,
      replaces ? kReplacedField : "");
  return iceberg::avro::WriteContainer(schema, {}, 1, out.bytes());
}

}  // namespace podium::formats::hudi
