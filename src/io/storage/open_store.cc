#include "io/storage/open_store.h"

#include "backends/s3/s3.h"
#include "base/text.h"
#include "io/storage/local_store.h"

namespace podium::storage {
namespace {

Result<void> CheckScheme(const std::string& location) {
  const size_t end = location.find("://");
  if (end == std::string::npos || location.starts_with("file:") || location.starts_with('/')) {
    return {};
  }
  return Fail(Code::kUnsupported, Format("files on {}:// cannot be read", location.substr(0, end)),
              "Podium reads local files and s3://");
}

/// Writes a local folder.
class FolderStore : public LocalStore {
 public:
  using LocalStore::LocalStore;

  Result<std::string> Read(const std::string& location) override {
    if (s3::ParsePath(location)) return PODIUM_TRY(s3::Get(location)).bytes;
    PODIUM_TRY(CheckScheme(location));
    return LocalStore::Read(location);
  }

  Result<std::vector<StoredFile>> List(const std::string& folder) override {
    if (!s3::ParsePath(folder)) {
      PODIUM_TRY(CheckScheme(folder));
      return LocalStore::List(folder);
    }
    std::vector<s3::Entry> entries =
        PODIUM_TRY(s3::List(folder.ends_with('/') ? folder : folder + "/"));
    std::vector<StoredFile> files;
    files.reserve(entries.size());
    for (s3::Entry& entry : entries) files.push_back(std::move(entry.file));
    return files;
  }

  [[nodiscard]] std::string EnginePath(const std::string& location) const override {
    const std::optional<s3::Path> path = s3::ParsePath(location);
    return path ? Format("s3://{}/{}", path->bucket, path->key) : LocalPath(location);
  }
};

/// Writes a bucket, and reads as `FolderStore` does.
class BucketStore : public ObjectStore {
 public:
  explicit BucketStore(std::string root) : root_(std::move(root)) {}

  [[nodiscard]] const std::string& Root() const override { return root_; }
  Result<std::string> Read(const std::string& location) override { return reader_.Read(location); }
  Result<std::vector<StoredFile>> List(const std::string& folder) override {
    return reader_.List(folder);
  }
  [[nodiscard]] std::string EnginePath(const std::string& location) const override {
    return reader_.EnginePath(location);
  }

  Result<void> Write(const std::string& location, std::string_view bytes) override {
    PODIUM_TRY(CheckInsideRoot(location));
    Result<bool> written = s3::PutIf(location, bytes, "");
    if (!written && written.error().code == Code::kUnsupported) return s3::Put(location, bytes);
    // No commit names the file yet, so there is nothing to keep.
    if (!written) written.error().code = Code::kIo;
    if (PODIUM_TRY(written) || PODIUM_TRY(s3::Get(location)).bytes == bytes) return {};
    return Fail(Code::kIo, Format("cannot create {}: it exists", location));
  }

  Result<void> Replace(const std::string& location, std::string_view bytes) override {
    PODIUM_TRY(CheckInsideRoot(location));
    return s3::Put(location, bytes);
  }

  Result<void> Adopt(const std::string& local_path, const std::string& location) override {
    PODIUM_TRY(CheckInsideRoot(location));
    PODIUM_TRY(s3::Upload(local_path, location));
    return Disk::Real().Remove(local_path);
  }

  Result<void> Remove(const std::string& location) override {
    PODIUM_TRY(CheckInsideRoot(location));
    return s3::Remove(location);
  }

 private:
  [[nodiscard]] Result<void> CheckInsideRoot(const std::string& location) const {
    if (EnginePath(location).starts_with(root_ + "/") && !location.contains("/../") &&
        !location.ends_with("/..")) {
      return {};
    }
    return Fail(Code::kIo,
                Format("refusing to change {}, which is outside the lake at {}", location, root_));
  }

  std::string root_;
  FolderStore reader_{"/unwritten"};
};

}  // namespace

std::unique_ptr<ObjectStore> OpenStore(const std::string& root, Disk& disk) {
  if (s3::ParsePath(root)) return std::make_unique<BucketStore>(root);
  return std::make_unique<FolderStore>(root, disk);
}

}  // namespace podium::storage
