#include "tables/delta/log.h"

#include <utility>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "io/storage/disk.h"
#include "io/storage/scratch_folder.h"
#include "tables/formats/common.h"
#include "tables/iceberg/json.h"

namespace podium::formats::delta {
namespace {

constexpr size_t kVersionDigits = 20;

constexpr std::string_view kAddType = R"sql(
  STRUCT(path VARCHAR, partitionValues MAP(VARCHAR, VARCHAR), size BIGINT,
    modificationTime BIGINT, dataChange BOOLEAN, stats VARCHAR, tags MAP(VARCHAR, VARCHAR),
    deletionVector STRUCT(storageType VARCHAR, pathOrInlineDv VARCHAR, "offset" INTEGER,
                          sizeInBytes INTEGER, cardinality BIGINT)))sql";

constexpr std::string_view kColumnsAfterAdd = R"sql(
  remove: 'STRUCT(path VARCHAR, deletionTimestamp BIGINT, dataChange BOOLEAN)',
  metaData: 'STRUCT(id VARCHAR, name VARCHAR, description VARCHAR,
    format STRUCT(provider VARCHAR, options MAP(VARCHAR, VARCHAR)), schemaString VARCHAR,
    partitionColumns VARCHAR[], configuration MAP(VARCHAR, VARCHAR), createdTime BIGINT)',
  protocol: 'STRUCT(minReaderVersion INTEGER, minWriterVersion INTEGER,
    readerFeatures VARCHAR[], writerFeatures VARCHAR[])')sql";

/// A checkpoint's `remove` actions are only for cleaning up, so they are not read. Nor are the
/// typed statistics of its `add` actions, whose values JSON cannot always hold.
Result<void> ApplyParquetFile(lake::Services services, const std::string& location, State& state,
                              Extras& extras) {
  const std::string path = services.store.EnginePath(location);
  const std::string query = PODIUM_SQL(R"(
      SELECT to_json(action)::VARCHAR FROM (
        SELECT * REPLACE ("add"::{kAddType} AS "add") FROM (
          SELECT COLUMNS('^(add|metaData|protocol|sidecar)$')
          FROM read_parquet({path}, hive_partitioning = false)
          UNION ALL BY NAME SELECT NULL AS "add" WHERE false)) action)",
                                       kAddType, sql::QuotePath(path));
  Result<void> applied;
  const Result<void> read = services.engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows() && applied; ++row) {
      applied = ApplyActions(batch[0].Text(row), state, extras);
    }
  });
  return Within(NameOf(location), read ? applied : read);
}

Result<void> ApplyCheckpoint(lake::Services services, const Log& log,
                             const std::vector<std::string>& parts, State& state) {
  Extras extras;
  for (const std::string& part : parts) {
    PODIUM_TRY(part.ends_with(".json") ? ApplyJsonFile(services.store, part, state, extras)
                                       : ApplyParquetFile(services, part, state, extras));
  }
  for (const std::string& sidecar : std::exchange(extras.sidecars, {})) {
    PODIUM_TRY(
        ApplyParquetFile(services, Locate(log.folder + "/_sidecars", sidecar), state, extras));
  }
  return {};
}

}  // namespace

int64_t Log::LastVersion() const {
  return std::max(commits.empty() ? -1 : commits.rbegin()->first,
                  checkpoints.empty() ? -1 : checkpoints.rbegin()->first);
}

std::string Log::CommitLocation(int64_t version) const {
  return Format("{}/{:020}.json", folder, version);
}

Result<Log> ListLog(storage::ObjectStore& store, const std::string& table) {
  Log log{.folder = table + "/_delta_log"};
  std::map<std::pair<int64_t, int64_t>, std::vector<std::string>> by_version_and_parts;
  for (storage::StoredFile& file : PODIUM_TRY(store.List(log.folder))) {
    const std::vector<std::string> words =
        Split(PathUnder(log.folder, file.location).value_or(""), ".");
    if (words.size() < 2 || words[0].size() != kVersionDigits) continue;
    const std::optional<int64_t> version = ParseDigits(words[0]);
    if (!version || (words.back() != "json" && words.back() != "parquet")) continue;
    if (words.size() == 2 && words[1] == "json") {
      log.commits[*version] = std::move(file);
    } else if (words[1] == "checkpoint" && words.size() == 5) {
      by_version_and_parts[{*version, ParseDigits(words[3]).value_or(0)}].push_back(file.location);
    } else if (words[1] == "checkpoint" && words.size() < 5 && file.size > 0) {
      log.checkpoints[*version] = {file.location};
    }
  }
  for (auto& [key, parts] : by_version_and_parts) {
    if (std::ssize(parts) == key.second) log.checkpoints.emplace(key.first, std::move(parts));
  }
  return log;
}

Result<void> ApplyJsonFile(storage::ObjectStore& store, const std::string& location, State& state,
                           Extras& extras) {
  const std::string actions = PODIUM_TRY(store.Read(location));
  if (actions.empty()) return Fail(Code::kCorrupt, Format("{} is empty", NameOf(location)));
  return Within(NameOf(location), ApplyActions(actions, state, extras));
}

Result<State> Replay(lake::Services services, const Log& log) {
  State state;
  if (!log.checkpoints.empty()) {
    state.version = log.checkpoints.rbegin()->first;
    PODIUM_TRY(ApplyCheckpoint(services, log, log.checkpoints.rbegin()->second, state));
  }
  while (state.version < log.LastVersion()) {
    if (!log.commits.contains(++state.version)) {
      return Fail(Code::kCorrupt, Format("its log lacks version {}", state.version));
    }
    Extras extras;
    PODIUM_TRY(ApplyJsonFile(services.store, log.CommitLocation(state.version), state, extras));
  }
  if (state.protocol.json.empty() || state.metadata.json.empty()) {
    return Fail(Code::kCorrupt, "its log has no protocol or no schema");
  }
  return state;
}

Result<void> WriteCheckpoint(lake::Services services, Log& log, const State& state) {
  std::string actions = Format("{{\"protocol\":{}}}\n{{\"metaData\":{}}}\n", state.protocol.json,
                               state.metadata.json);
  for (const auto& [key, file] : state.files) actions += Format("{{\"add\":{}}}\n", file.json);

  const storage::ScratchFolder json;
  const storage::ScratchFolder parquet;
  PODIUM_TRY(storage::Disk::Real().CreateFile(json.path(), actions));
  const std::string source = sql::QuotePath(json.path());
  const std::string target = sql::QuoteText(parquet.path());
  PODIUM_TRY(services.engine.Execute(PODIUM_SQL(R"(
      COPY (FROM read_json({source}, format = 'newline_delimited', columns = {{
        txn: 'STRUCT(appId VARCHAR, version BIGINT, lastUpdated BIGINT)',
        add: '{kAddType}', {kColumnsAfterAdd}}}))
      TO {target} (FORMAT parquet))",
                                                source, kAddType, kColumnsAfterAdd, target)));

  const std::string location = Format("{}/{:020}.checkpoint.parquet", log.folder, state.version);
  PODIUM_TRY(services.store.Replace(location, PODIUM_TRY(storage::ReadFile(parquet.path()))));
  log.checkpoints[state.version] = {location};
  return services.store.Replace(log.folder + "/_last_checkpoint",
                                iceberg::JsonObject()
                                    .Number("version", state.version)
                                    .Number("size", std::ssize(state.files) + 2)
                                    .Close());
}

}  // namespace podium::formats::delta
