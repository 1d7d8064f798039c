#pragma once

#include <mutex>
#include <set>
#include <string>

#include "io/storage/disk.h"
#include "io/storage/object_store.h"

namespace podium::storage {

/// `/x` gives `file:///x`. Nothing is percent-encoded: Iceberg readers take the path literally.
std::string FileUri(std::string_view absolute_path);

/// The path in `file:///x`, `file:/x` or `/x`.
std::string LocalPath(std::string_view location);

/// An object store in a local folder, which is created on the first write.
class LocalStore : public ObjectStore {
 public:
  /// `disk` must outlive the store.
  explicit LocalStore(const std::string& absolute_root, Disk& disk = Disk::Real());

  [[nodiscard]] const std::string& Root() const override { return root_uri_; }
  Result<std::string> Read(const std::string& location) override;
  Result<VersionedBytes> ReadVersioned(const std::string& location) override;
  Result<std::vector<StoredFile>> List(const std::string& folder) override;
  Result<void> Write(const std::string& location, std::string_view bytes) override;
  Result<void> Replace(const std::string& location, std::string_view bytes) override;
  Result<bool> WriteIf(const std::string& location, std::string_view bytes,
                       const std::string& version) override;
  Result<void> Adopt(const std::string& local_path, const std::string& location) override;
  Result<void> Remove(const std::string& location) override;
  [[nodiscard]] std::string EnginePath(const std::string& location) const override;

  /// Creates `path` and its parents so that they survive a power loss.
  [[nodiscard]] Result<void> CreateFolders(const std::string& path);

 private:
  [[nodiscard]] Result<std::string> PathInsideRoot(const std::string& location) const;

  std::string root_path_;
  std::string root_uri_;
  Disk& disk_;
  std::mutex mutex_;
  std::set<std::string> durable_folders_;
};

}  // namespace podium::storage
