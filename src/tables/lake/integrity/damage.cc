#include "tables/lake/integrity/damage.h"

#include <sys/stat.h>

#include <chrono>
#include <map>
#include <mutex>

#include "base/text.h"
#include "io/storage/checksum.h"
#include "io/storage/disk.h"

namespace podium::lake {
namespace {

/// The files that lately passed, with when each had last been touched.
class PassedFiles {
 public:
  bool Has(const std::string& path, int64_t touched) {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now - emptied_at_ > std::chrono::minutes(1)) {
      files_.clear();
      emptied_at_ = now;
    }
    const auto found = files_.find(path);
    return found != files_.end() && found->second == touched;
  }

  void Add(const std::string& path, int64_t touched) {
    const std::scoped_lock lock(mutex_);
    files_[path] = touched;
  }

 private:
  std::mutex mutex_;
  std::chrono::steady_clock::time_point emptied_at_;
  std::map<std::string, int64_t> files_;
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
  static PassedFiles passed;
  const int64_t touched = (facts.st_ctim.tv_sec * 1'000'000'000) + facts.st_ctim.tv_nsec;
  if (passed.Has(path, touched)) return {};
  PODIUM_TRY(storage::CheckFile(path));
  passed.Add(path, touched);
  return {};
}

}  // namespace

Result<void> CheckForDamage(const storage::ObjectStore& store, const iceberg::DataFile& file) {
  const std::string path = store.EnginePath(file.path);
  if (!path.starts_with('/')) return {};
  Result<void> checked = CheckLocalFile(path, file.size_bytes);
  if (!checked && checked.error().code != Code::kIo) {
    checked.error().hint =
        "restore the file from a backup; if it is silver's or gold's, `podium run --full-refresh` "
        "makes the table again";
  }
  return checked;
}

Result<void> CheckForDamage(const storage::ObjectStore& store, const Slices& slices) {
  for (const Slice& slice : slices) {
    if (!slice.rows.empty()) PODIUM_TRY(CheckForDamage(store, *slice.file));
  }
  return {};
}

}  // namespace podium::lake
