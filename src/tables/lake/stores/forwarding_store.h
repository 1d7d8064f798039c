#pragma once

#include <string>
#include <vector>

#include "io/storage/object_store.h"

namespace podium::lake {

/// Leaves all to another store but how files are read, which a subclass decides.
class ForwardingStore : public storage::ObjectStore {
 public:
  /// `inner` must outlive it.
  explicit ForwardingStore(storage::ObjectStore& inner) : inner_(inner) {}

  [[nodiscard]] const std::string& Root() const override { return inner_.Root(); }
  Result<std::vector<storage::StoredFile>> List(const std::string& folder) override {
    return inner_.List(folder);
  }
  Result<void> Replace(const std::string& location, std::string_view bytes) override {
    return inner_.Replace(location, bytes);
  }
  Result<void> Write(const std::string& location, std::string_view bytes) override {
    return inner_.Write(location, bytes);
  }
  Result<void> Adopt(const std::string& local_path, const std::string& location) override {
    return inner_.Adopt(local_path, location);
  }
  Result<void> WriteAll(std::span<const storage::NewFile> files) override {
    return inner_.WriteAll(files);
  }
  Result<void> Remove(const std::string& location) override { return inner_.Remove(location); }

 protected:
  [[nodiscard]] storage::ObjectStore& inner() const { return inner_; }

 private:
  storage::ObjectStore& inner_;
};

}  // namespace podium::lake
