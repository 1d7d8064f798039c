#pragma once

#include <aws/core/auth/AWSCredentialsProvider.h>

#include <chrono>
#include <mutex>

namespace podium::s3 {

/// What AWS's default chain finds. Thread-safe, and usable once the AWS library has started.
///
/// Temporary credentials are looked up again when half of their life has passed, since DuckDB keeps
/// the ones that a statement began with. A search that finds none is repeated after a pause, in
/// which requests go on with the earlier credentials while those last, and then anonymously.
class RenewedCredentials : public Aws::Auth::AWSCredentialsProvider {
 public:
  Aws::Auth::AWSCredentials GetAWSCredentials() override;

 private:
  std::mutex mutex_;
  Aws::Auth::AWSCredentials credentials_;
  std::chrono::system_clock::time_point next_search_;
};

}  // namespace podium::s3
