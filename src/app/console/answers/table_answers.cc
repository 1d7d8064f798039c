#include <algorithm>
#include <array>
#include <map>

#include "app/console/answers/answers.h"
#include "app/console/answers/rows.h"
#include "io/sql/sql_format.h"
#include "operations/query/query.h"
#include "operations/reports/table_facts.h"
#include "tables/lake/views.h"

namespace podium::console {
namespace {

using operations::Session;

constexpr int64_t kSampleRows = 20;
constexpr size_t kMostPartitions = 200;
constexpr auto kSizeBounds =
    std::to_array<int64_t>({10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000});

Json SizesJson(const lake::Slices& files) {
  std::array<int64_t, kSizeBounds.size() + 1> counts{};
  for (const lake::Slice& slice : files) {
    ++counts[std::ranges::upper_bound(kSizeBounds, slice.file->size_bytes) - kSizeBounds.begin()];
  }
  std::vector<Json> sizes;
  sizes.reserve(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    const Json bound = i < kSizeBounds.size() ? Json(kSizeBounds[i]) : Json();
    sizes.push_back(Json::Object({{"below_bytes", bound}, {"files", counts[i]}}));
  }
  return Json::List(sizes);
}

struct Partition {
  std::string name;
  int64_t files = 0;
  int64_t bytes = 0;
  int64_t rows = 0;
};

std::vector<Partition> PartitionsOf(const lake::Table& table, const lake::Slices& files) {
  std::map<std::string, Partition> by_key;
  for (const lake::Slice& slice : files) {
    const iceberg::DataFile& file = *slice.file;
    Partition& partition = by_key[iceberg::PartitionKey(file.spec_id, file.partition)];
    const iceberg::PartitionSpec* spec = table.metadata().FindSpec(file.spec_id);
    if (partition.files == 0 && spec != nullptr && spec->BindsTo(table.schema())) {
      partition.name = iceberg::PartitionFolders(*spec, table.schema(), file.partition);
      if (!partition.name.empty()) partition.name.pop_back();
    }
    ++partition.files;
    partition.bytes += file.size_bytes;
    partition.rows += slice.rows.size();
  }
  std::vector<Partition> partitions;
  partitions.reserve(by_key.size());
  for (auto& [key, partition] : by_key) partitions.push_back(std::move(partition));
  return partitions;
}

Json PartitionJson(const Partition& partition) {
  return Json::Object({{"partition", partition.name},
                       {"files", partition.files},
                       {"bytes", partition.bytes},
                       {"rows", partition.rows}});
}

Result<lake::TablePtr> StoredTable(Session& session, const Question& question) {
  return session.lake().Get(PODIUM_TRY(FindName(session, question.subject)));
}

}  // namespace

Result<Json> Description(Session& session, const Question& question) {
  const lake::TableName name = PODIUM_TRY(FindName(session, question.subject));
  return operations::DescriptionJson(PODIUM_TRY(operations::Inspect(session, name)));
}

Result<Json> History(Session& session, const Question& question) {
  const lake::TablePtr table = PODIUM_TRY(StoredTable(session, question));
  return operations::HistoryJson(operations::HistoryOf(table->metadata()));
}

Result<Json> Files(Session& session, const Question& question) {
  const lake::TablePtr table = PODIUM_TRY(StoredTable(session, question));
  const lake::Contents* contents = PODIUM_TRY(table->contents());
  std::vector<Partition> partitions = PartitionsOf(*table, contents->live);
  const size_t total = partitions.size();
  std::ranges::sort(partitions, std::greater(), &Partition::bytes);
  partitions.resize(std::min(total, kMostPartitions));
  // Shorter names first, so that bucket 2 comes before bucket 10.
  std::ranges::sort(partitions, {}, [](const Partition& partition) {
    return std::pair(partition.name.size(), std::string_view(partition.name));
  });
  return Json::Object({{"sizes", SizesJson(contents->live)},
                       {"partitions", Json::List(partitions, PartitionJson)},
                       {"partitions_total", total}});
}

Result<Json> Sample(Session& session, const Question& question) {
  const lake::TableName name = PODIUM_TRY(FindName(session, question.subject));
  PODIUM_TRY(operations::ExposeTable(session, name));
  const std::string sql =
      PODIUM_SQL("FROM {name} LIMIT {kSampleRows} + 1", lake::QuoteTable(name), kSampleRows);
  return Json::Object(PODIUM_TRY(ReadRows(session.engine(), sql, kSampleRows)));
}

}  // namespace podium::console
