#include "tables/lake/integrity/damage.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/text.h"
#include "io/storage/checksum.h"
#include "io/storage/disk.h"
#include "io/storage/object_service.h"

namespace podium::lake {
namespace {

/// The version in which each file passed. It forgets them all once in each `period`.
class PassedFiles {
 public:
  explicit PassedFiles(Micros period) : period_(period) {}

  /// Empty if the file has not passed.
  std::string VersionOf(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (const Micros now = WallClock(); std::abs(now - emptied_at_) > period_) {
      versions_.clear();
      emptied_at_ = now;
    }
    return versions_[path];
  }

  void Add(const std::string& path, std::string version) {
    const std::scoped_lock lock(mutex_);
    versions_[path] = std::move(version);
  }

 private:
  std::mutex mutex_;
  Micros period_;
  Micros emptied_at_ = 0;
  std::map<std::string, std::string> versions_;
};

Result<void> CheckLocalFile(const std::string& path, int64_t written) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return storage::SystemError("open", path);
  // Some other writers record a wrong size.
  if (!storage::HasChecksum(path)) return {};
  if (facts.st_size != written) {
    return Fail(Code::kCorrupt, Format("{} is damaged: it has {}, and was written with {}", path,
                                       Counted(facts.st_size, "byte"), WithThousands(written)));
  }
  static PassedFiles passed(kMinute);
  const std::string touched = Format("{}.{}", facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  if (passed.VersionOf(path) == touched) return {};
  PODIUM_TRY(storage::CheckFile(path));
  passed.Add(path, touched);
  return {};
}

/// Downloads the objects of one bucket, except those that a listing shows as they were when they
/// passed.
Result<void> CheckObjects(const std::vector<std::string>& urls) {
  static PassedFiles passed(kDay);
  storage::ObjectService& service = *storage::ServiceOf(urls.front());
  std::string prefix = urls.front();
  bool has_any_passed = false;
  for (const std::string& url : urls) {
    prefix.erase(std::ranges::mismatch(prefix, url).in1, prefix.end());
    has_any_passed |= !passed.VersionOf(url).empty();
  }
  std::map<std::string, std::string> listed;
  if (has_any_passed) {
    const std::vector<storage::StoredFile> objects = PODIUM_TRY(service.List(prefix));
    for (const storage::StoredFile& object : objects) listed[object.location] = object.version;
  }
  for (const std::string& url : urls) {
    if (!listed[url].empty() && listed[url] == passed.VersionOf(url)) continue;
    const storage::VersionedBytes object = PODIUM_TRY(service.Get(url));
    PODIUM_TRY(storage::CheckBytes(url, object.bytes));
    passed.Add(url, object.version);
  }
  return {};
}

Result<void> CheckFiles(const storage::ObjectStore& store,
                        const std::vector<const iceberg::DataFile*>& files) {
  std::map<std::string, std::vector<std::string>> by_bucket;
  for (const iceberg::DataFile* file : files) {
    const std::string path = store.EnginePath(file->path);
    if (path.starts_with('/')) PODIUM_TRY(CheckLocalFile(path, file->size_bytes));
    if (storage::IsRemote(path) && storage::HasChecksum(path)) {
      by_bucket[storage::BucketOf(path)].push_back(path);
    }
  }
  for (const auto& [bucket, urls] : by_bucket) PODIUM_TRY(CheckObjects(urls));
  return {};
}

Result<void> WithRepairHint(Result<void> checked) {
  if (!checked && checked.error().code != Code::kIo) {
    checked.error().hint =
        "restore the file from a backup; if it is silver's or gold's, `podium run --full-refresh` "
        "makes the table again";
  }
  return checked;
}

}  // namespace

Result<void> CheckForDamage(const storage::ObjectStore& store, const iceberg::DataFile& file) {
  return WithRepairHint(CheckFiles(store, {&file}));
}

Result<void> CheckForDamage(const storage::ObjectStore& store, const Slices& slices) {
  std::vector<const iceberg::DataFile*> files;
  for (const Slice& slice : slices) {
    if (!slice.rows.empty()) files.push_back(slice.file.get());
  }
  return WithRepairHint(CheckFiles(store, files));
}

}  // namespace podium::lake
