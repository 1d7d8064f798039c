#pragma once

#include <mutex>
#include <set>
#include <string>

#include "io/storage/disk.h"
#include "io/storage/object_store.h"

namespace podium::storage {

/// An object store in a local folder, which is created on the first write.
class LocalStore : public ObjectStore {
 public:
  /// `disk` must outlive the store.
  explicit LocalStore(const std::string& absolute_root, Disk& disk = Disk::Real());

  [[nodiscard]] const std::string& Root() const override { return root_uri_; }
  Result<void> Write(const std::string& location, std::string_view bytes) override;
  Result<void> Replace(const std::string& location, std::string_view bytes) override;
  Result<void> Adopt(const std::string& local_path, const std::string& location) override;
  Result<void> WriteAll(std::span<const NewFile> files) override;
  Result<void> Remove(const std::string& location) override;

  /// Creates `path` and its parents so that they survive a power loss.
  [[nodiscard]] Result<void> CreateFolders(const std::string& path);

 private:
  std::string root_path_;
  std::string root_uri_;
  Disk& disk_;
  std::mutex mutex_;
  std::set<std::string> durable_folders_;
};

}  // namespace podium::storage
