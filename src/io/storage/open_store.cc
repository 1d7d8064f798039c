#include "io/storage/open_store.h"

#include "base/text.h"
#include "io/storage/local_store.h"
#include "io/storage/object_service.h"

namespace podium::storage {
namespace {

class BucketStore : public ObjectStore {
 public:
  explicit BucketStore(std::string root) : root_(std::move(root)), service_(*ServiceOf(root_)) {}

  [[nodiscard]] const std::string& Root() const override { return root_; }

  Result<void> Write(const std::string& location, std::string_view bytes) override {
    PODIUM_TRY(PathInsideRoot(location));
    Result<bool> written = service_.PutIf(location, bytes, "");
    if (!written && written.error().code == Code::kUnsupported) return Replace(location, bytes);
    // No commit names the file yet, so there is nothing to keep.
    if (!written) written.error().code = Code::kIo;
    if (PODIUM_TRY(written) || PODIUM_TRY(Read(location)) == bytes) return {};
    return Fail(Code::kIo, Format("cannot create {}: it exists", location));
  }

  Result<void> Replace(const std::string& location, std::string_view bytes) override {
    PODIUM_TRY(PathInsideRoot(location));
    return service_.Put(location, bytes);
  }

  Result<void> Adopt(const std::string& local_path, const std::string& location) override {
    PODIUM_TRY(PathInsideRoot(location));
    PODIUM_TRY(service_.Upload(local_path, location));
    return Disk::Real().Remove(local_path);
  }

  Result<void> Remove(const std::string& location) override {
    PODIUM_TRY(PathInsideRoot(location));
    return service_.Remove(location);
  }

 private:
  std::string root_;
  ObjectService& service_;
};

}  // namespace

std::unique_ptr<ObjectStore> OpenStore(const std::string& root, Disk& disk) {
  if (IsRemote(root)) return std::make_unique<BucketStore>(root);
  return std::make_unique<LocalStore>(root, disk);
}

}  // namespace podium::storage
