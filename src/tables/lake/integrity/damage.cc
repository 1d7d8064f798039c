#include "tables/lake/integrity/damage.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "io/storage/checksum.h"
#include "io/storage/disk.h"
#include "io/storage/object_service.h"

namespace podium::lake {
namespace {

namespace fs = std::filesystem;

/// The local files that have passed in this minute, each with the time of its last change.
class PassedFiles {
 public:
  bool Has(const std::string& entry) {
    const std::scoped_lock lock(mutex_);
    if (const Micros now = WallClock(); std::abs(now - emptied_at_) > kMinute) {
      entries_.clear();
      emptied_at_ = now;
    }
    return entries_.contains(entry);
  }

  void Add(const std::string& entry) {
    const std::scoped_lock lock(mutex_);
    entries_.insert(entry);
  }

 private:
  std::mutex mutex_;
  Micros emptied_at_ = 0;
  std::set<std::string> entries_;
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
  const std::string entry = Format("{} {}.{}", path, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  // Tables that run side by side often read one file, and all but one can wait for the verdict.
  static std::array<std::mutex, 16> turns;
  const std::scoped_lock turn(turns[Hash64(path) % turns.size()]);
  if (passed.Has(entry)) return {};
  PODIUM_TRY(storage::CheckFile(path));
  passed.Add(entry);
  return {};
}

/// The folder with an empty file for each version of an object that has passed this month. Older
/// ones are removed. Losing a note only costs a download, so errors are ignored.
fs::path NotesOfThisMonth(std::string_view local_folder) {
  const fs::path all = fs::path(local_folder) / ".checked";
  fs::path notes = all / std::to_string(WallClock() / (30 * kDay));
  if (std::error_code ignored; !fs::exists(notes, ignored)) {
    fs::remove_all(all, ignored);
    fs::create_directories(notes, ignored);
  }
  return notes;
}

/// Downloads the objects of one bucket, except those that a listing shows as they were when they
/// passed.
Result<void> CheckObjects(const std::vector<std::string>& urls, std::string_view local_folder) {
  storage::ObjectService& service = *storage::ServiceOf(urls.front());
  const fs::path notes = local_folder.empty() ? fs::path() : NotesOfThisMonth(local_folder);
  const auto note_of = [&](const std::string& url, const std::string& version) {
    return notes / HashHex(url + " " + version);
  };
  std::map<std::string, std::string> listed;
  if (!notes.empty()) {
    std::string prefix = urls.front();
    for (const std::string& url : urls) {
      prefix.erase(std::ranges::mismatch(prefix, url).in1, prefix.end());
    }
    // Keys that may read a table need not be allowed to list it.
    for (const auto& object : service.List(prefix).value_or(std::vector<storage::StoredFile>())) {
      listed[object.location] = object.version;
    }
  }
  for (const std::string& url : urls) {
    std::error_code ignored;
    if (!listed[url].empty() && fs::exists(note_of(url, listed[url]), ignored)) continue;
    const storage::VersionedBytes object = PODIUM_TRY(service.Get(url));
    PODIUM_TRY(storage::CheckBytes(url, object.bytes));
    if (!notes.empty()) std::ofstream(note_of(url, object.version)).close();
  }
  return {};
}

Result<void> CheckFiles(Services services, const std::vector<const iceberg::DataFile*>& files) {
  std::map<std::string, std::vector<std::string>> by_bucket;
  for (const iceberg::DataFile* file : files) {
    const std::string path = services.store.EnginePath(file->path);
    if (path.starts_with('/')) PODIUM_TRY(CheckLocalFile(path, file->size_bytes));
    if (storage::IsRemote(path) && storage::HasChecksum(path)) {
      by_bucket[storage::BucketOf(path)].push_back(path);
    }
  }
  for (const auto& [bucket, urls] : by_bucket)
    PODIUM_TRY(CheckObjects(urls, services.local_folder));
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

Result<void> CheckForDamage(Services services, const iceberg::DataFile& file) {
  return WithRepairHint(CheckFiles(services, {&file}));
}

Result<void> CheckForDamage(Services services, const Slices& slices) {
  std::vector<const iceberg::DataFile*> files;
  for (const Slice& slice : slices) {
    if (!slice.rows.empty()) files.push_back(slice.file.get());
  }
  return WithRepairHint(CheckFiles(services, files));
}

}  // namespace podium::lake
