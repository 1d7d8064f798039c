#pragma once

#include <aws/s3/S3Client.h>

#include <memory>
#include <string>

#include "base/result.h"
#include "io/http/client.h"

namespace podium::s3 {

/// AWS's library, set up as AWS's own tools would be.
struct Sdk {
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials;
  std::string region;
  std::string ca_file;
  int attempts = 10;
  std::shared_ptr<Aws::S3::S3Client> client;
};

/// The first of these environment variables that is set; empty if none is.
std::string FirstVariable(std::initializer_list<const char*> names);

/// Starts it on the first call. Thread-safe.
const Sdk& TheSdk();

/// Temporary credentials are renewed, so a later call may give others. With none, requests are
/// anonymous.
http::SigningKeys CurrentKeys();

/// Where a bucket's requests go, by AWS's own rules for regions and names.
struct Endpoint {
  std::string host;  ///< With any port and path, and without the bucket.
  bool uses_tls = true;
  bool has_bucket_in_path = false;  ///< Otherwise it goes before `host`.
};

Result<Endpoint> EndpointOf(const std::string& bucket);

}  // namespace podium::s3
