#pragma once

#include <string>

#include "io/storage/object_service.h"

namespace podium::s3 {

/// Amazon S3 and servers that speak its protocol. The AWS library starts on the first request, and
/// finds its credentials, region and endpoint where AWS's own tools do.
class S3 : public storage::ObjectService {
 public:
  [[nodiscard]] Names names() const override { return {"s3", "S3", "AWS's variables or profile"}; }
  Result<storage::VersionedBytes> Get(const std::string& location) override;
  Result<void> Download(const std::string& location, const std::string& local_path) override;
  Result<std::vector<storage::StoredFile>> List(const std::string& prefix) override;
  Result<void> Put(const std::string& location, std::string_view bytes) override;
  Result<void> Upload(const std::string& local_path, const std::string& location) override;
  Result<bool> PutIf(const std::string& location, std::string_view bytes,
                     const std::string& version) override;
  Result<void> Remove(const std::string& location) override;
  Result<storage::EngineAccess> AccessForEngine(const std::string& bucket) override;
  storage::HadoopAccess AccessForHadoop() override;
};

}  // namespace podium::s3
