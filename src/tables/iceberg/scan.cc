#include "tables/iceberg/scan.h"

#include <algorithm>
#include <tuple>

#include "tables/iceberg/delete_index.h"
#include "tables/iceberg/manifests/manifest.h"

namespace podium::iceberg {

Result<ScanPlan> PlanScan(storage::ObjectStore& store, const TableMetadata& table,
                          const Snapshot* snapshot) {
  ScanPlan plan;
  if (snapshot == nullptr) return plan;
  std::vector<std::shared_ptr<const DataFile>> files;
  const std::vector<ManifestFile> listed = PODIUM_TRY(ReadManifestList(store, *snapshot));
  for (const ManifestFile& manifest : listed) {
    if (!manifest.MayHaveLiveFiles()) continue;
    const SharedEntries entries = PODIUM_TRY(ReadManifest(store, table, manifest));
    for (const ManifestEntry& entry : *entries) files.emplace_back(entries, &entry.file);
  }
  std::ranges::sort(files, [](const auto& a, const auto& b) {
    return std::tie(a->sequence_number, a->path) < std::tie(b->sequence_number, b->path);
  });
  plan.tasks.reserve(files.size());
  for (std::shared_ptr<const DataFile>& file : files) {
    if (file->content == DataFile::Content::kData) {
      plan.tasks.push_back({.file = std::move(file)});
    } else {
      plan.delete_files.push_back(*file);
    }
  }
  if (plan.delete_files.empty()) return plan;

  std::vector<const DataFile*> data_files;
  data_files.reserve(plan.tasks.size());
  for (const ScanTask& task : plan.tasks) data_files.push_back(task.file.get());
  const DeleteIndex index(table, std::move(data_files));
  for (size_t i = 0; i < plan.delete_files.size(); ++i) {
    for (const size_t task : index.Targets(plan.delete_files[i]))
      plan.tasks[task].deletes.push_back(i);
  }
  return plan;
}

}  // namespace podium::iceberg
