#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "io/storage/object_store.h"
#include "support/expect.h"
#include "tables/iceberg/commit.h"
#include "tables/iceberg/evolution.h"
#include "tables/iceberg/scan.h"

namespace podium::iceberg {

using Strings = std::vector<std::string>;
using testing::Must;
using testing::MustFail;

/// For one thread.
class MemoryStore : public storage::ObjectStore {
 public:
  [[nodiscard]] const std::string& Root() const override { return root; }
  Result<std::string> Read(const std::string& location) override {
    ++reads;
    if (!files.contains(location)) return Fail(Code::kNotFound, "there is no " + location);
    return files[location];
  }
  Result<void> Write(const std::string& location, std::string_view bytes) override {
    PODIUM_CHECK(files.emplace(location, bytes).second);
    return {};
  }
  Result<void> Replace(const std::string& location, std::string_view bytes) override {
    files[location] = bytes;
    return {};
  }
  Result<std::vector<storage::StoredFile>> List(const std::string& folder) override {
    std::vector<storage::StoredFile> found;
    for (const auto& [location, bytes] : files) {
      if (location.starts_with(folder + "/")) found.push_back({location, std::ssize(bytes)});
    }
    return found;
  }
  Result<void> Adopt(const std::string& /*local_path*/, const std::string& /*location*/) override {
    return Fail(Code::kUnsupported, "a store in memory has no local files");
  }
  Result<void> Remove(const std::string& location) override {
    files.erase(location);
    return {};
  }
  [[nodiscard]] std::string EnginePath(const std::string& location) const override {
    return location;
  }

  std::string root = "mem://lake";
  std::map<std::string, std::string> files;
  int reads = 0;
};

inline Field Column(std::string name, Kind kind, std::vector<Field> parts = {}) {
  return {.name = std::move(name), .type = {.kind = kind, .fields = std::move(parts)}};
}

inline PartitionTerm Term(std::string column, std::string_view transform = "identity") {
  return {std::move(column), Must(Transform::Parse(transform))};
}

/// Ten rows in 100 bytes, in a table that is partitioned by one integer.
inline DataFile Data(std::string path, int64_t part = 0) {
  return {.path = std::move(path), .partition = {part}, .record_count = 10, .size_bytes = 100};
}

/// Two positions in 7 bytes, in the files from `least` to `greatest`.
inline DataFile Deletes(std::string path, std::string least, std::string greatest,
                        int64_t part = 0) {
  return {.content = DataFile::Content::kPositionDeletes,
          .path = std::move(path),
          .partition = {part},
          .record_count = 2,
          .size_bytes = 7,
          .lower_bounds = {{kDeleteFilePathId, std::move(least)}},
          .upper_bounds = {{kDeleteFilePathId, std::move(greatest)}}};
}

/// Creates `db.NAME`, with columns `id` and `part`, partitioned by `part`.
inline TableChange Creation(const std::string& root, const std::string& name,
                            std::vector<DataFile> added) {
  return {.name = {"db", name},
          .draft = Must(NewTable(root + "/" + name,
                                 {Column("id", Kind::kLong), Column("part", Kind::kInt)},
                                 std::vector{Term("part")})),
          .added = std::move(added)};
}

inline TableChange Append(const std::string& name, const TableVersion& base,
                          std::vector<DataFile> added) {
  return {.name = {"db", name},
          .base = base,
          .draft = base.metadata,
          .isolation = TableChange::Isolation::kSnapshot,
          .added = std::move(added)};
}

/// Each data file of the current snapshot, then the deletes that it is matched with: "a-x-y".
inline Strings LiveFiles(storage::ObjectStore& store, const TableMetadata& table) {
  const ScanPlan plan = Must(PlanScan(store, table, table.CurrentSnapshot()));
  Strings files;
  for (const ScanTask& task : plan.tasks) {
    files.push_back(task.file->path);
    for (const size_t i : task.deletes) files.back() += "-" + plan.delete_files[i].path;
  }
  return files;
}

}  // namespace podium::iceberg
