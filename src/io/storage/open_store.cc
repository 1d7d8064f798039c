#include "io/storage/open_store.h"

#include "base/text.h"
#include "io/storage/local_store.h"
#include "io/storage/object_service.h"

namespace podium::storage {
namespace {

Result<void> CheckScheme(const std::string& location) {
  const size_t end = location.find("://");
  if (end == std::string::npos || location.starts_with("file:") || location.starts_with('/')) {
    return {};
  }
  return Fail(Code::kUnsupported, Format("files on {}:// cannot be read", location.substr(0, end)),
              "Podium reads local files and " + RemoteSchemes());
}

/// Writes a local folder, and reads any location.
class FolderStore : public LocalStore {
 public:
  using LocalStore::LocalStore;

  Result<std::string> Read(const std::string& location) override {
    if (ObjectService* service = ServiceOf(location))
      return PODIUM_TRY(service->Get(location)).bytes;
    PODIUM_TRY(CheckScheme(location));
    return LocalStore::Read(location);
  }

  Result<VersionedBytes> ReadVersioned(const std::string& location) override {
    ObjectService* service = ServiceOf(location);
    return service != nullptr ? service->Get(location) : LocalStore::ReadVersioned(location);
  }

  Result<std::vector<StoredFile>> List(const std::string& folder) override {
    if (ObjectService* service = ServiceOf(folder)) {
      return service->List(folder.ends_with('/') ? folder : folder + "/");
    }
    PODIUM_TRY(CheckScheme(folder));
    return LocalStore::List(folder);
  }

  [[nodiscard]] std::string EnginePath(const std::string& location) const override {
    return IsRemote(location) ? CanonicalUrl(location) : LocalPath(location);
  }
};

/// Writes a bucket instead.
class BucketStore : public FolderStore {
 public:
  explicit BucketStore(std::string root)
      : FolderStore("/unwritten"), root_(std::move(root)), service_(*ServiceOf(root_)) {}

  [[nodiscard]] const std::string& Root() const override { return root_; }

  Result<void> Write(const std::string& location, std::string_view bytes) override {
    Result<bool> written = WriteIf(location, bytes, "");
    if (!written && written.error().code == Code::kUnsupported) return Replace(location, bytes);
    // No commit names the file yet, so there is nothing to keep.
    if (!written) written.error().code = Code::kIo;
    if (PODIUM_TRY(written) || PODIUM_TRY(Read(location)) == bytes) return {};
    return Fail(Code::kIo, Format("cannot create {}: it exists", location));
  }

  Result<void> Replace(const std::string& location, std::string_view bytes) override {
    PODIUM_TRY(CheckInsideRoot(location));
    return service_.Put(location, bytes);
  }

  Result<bool> WriteIf(const std::string& location, std::string_view bytes,
                       const std::string& version) override {
    PODIUM_TRY(CheckInsideRoot(location));
    return service_.PutIf(location, bytes, version);
  }

  Result<void> Adopt(const std::string& local_path, const std::string& location) override {
    PODIUM_TRY(CheckInsideRoot(location));
    PODIUM_TRY(service_.Upload(local_path, location));
    return Disk::Real().Remove(local_path);
  }

  Result<void> Remove(const std::string& location) override {
    PODIUM_TRY(CheckInsideRoot(location));
    return service_.Remove(location);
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
  ObjectService& service_;
};

}  // namespace

std::unique_ptr<ObjectStore> OpenStore(const std::string& root, Disk& disk) {
  if (IsRemote(root)) return std::make_unique<BucketStore>(root);
  return std::make_unique<FolderStore>(root, disk);
}

}  // namespace podium::storage
