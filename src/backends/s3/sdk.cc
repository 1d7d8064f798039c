#include "backends/s3/sdk.h"

#include <aws/core/Aws.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/s3/S3Client.h>

#include <algorithm>
#include <cstdlib>

#include "backends/s3/s3_credentials.h"
#include "base/text.h"

namespace podium::s3 {
namespace {

/// From the environment, else from the profile.
std::string Setting(const char* variable, const char* profile_key) {
  const char* value = std::getenv(variable);
  if (value != nullptr && *value != '\0') return value;
  return Aws::Config::GetCachedConfigValue(Aws::Auth::GetConfigProfileName(), profile_key);
}

Aws::S3::S3ClientConfiguration Configuration() {
  // Asking EC2 for its region would cost every other machine seconds.
  Aws::S3::S3ClientConfiguration config({.shouldDisableIMDS = true});
  if (const char* region = std::getenv("AWS_REGION"); region != nullptr && *region != '\0') {
    config.region = region;
  }
  config.endpointOverride =
      Aws::Config::EndpointResolver::EndpointSource("s3", Aws::Auth::GetConfigProfileName());
  config.useVirtualAddressing = config.endpointOverride.empty();
  config.caFile = Setting("AWS_CA_BUNDLE", "ca_bundle");
  config.allowSystemProxy = true;
  config.connectTimeoutMs = 10'000;
  config.requestTimeoutMs = 30'000;  // With no byte moving.
  config.disableExpectHeader = true;
  // `Send` repeats requests instead, because it must know when a write may have landed.
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  // Many servers lack the newer checksums. Uploads carry an MD5.
  config.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                           Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
  return config;
}

Sdk StartSdk() {
  Aws::SDKOptions options;
  options.httpOptions.preservePathSeparators = true;  // `a//b` and `a/b` are two keys.
  Aws::InitAPI(options);
  const Aws::S3::S3ClientConfiguration config = Configuration();
  Sdk sdk{std::make_shared<RenewedCredentials>(), config.region, config.caFile};
  const long attempts =
      std::strtol(Setting("AWS_MAX_ATTEMPTS", "max_attempts").c_str(), nullptr, 10);
  if (attempts > 0) sdk.attempts = static_cast<int>(std::min(attempts, 100L));
  sdk.client = std::make_shared<Aws::S3::S3Client>(sdk.credentials, nullptr, config);
  return sdk;
}

}  // namespace

const Sdk& TheSdk() {
  // Never destroyed, since other threads may use it until the process ends.
  static const Sdk* const sdk = new Sdk(StartSdk());
  return *sdk;
}

http::SigningKeys CurrentKeys() {
  const Aws::Auth::AWSCredentials found = TheSdk().credentials->GetAWSCredentials();
  return {found.GetAWSAccessKeyId(), found.GetAWSSecretKey(), found.GetSessionToken(),
          TheSdk().region};
}

Result<Endpoint> EndpointOf(const std::string& bucket) {
  const auto resolved =
      TheSdk().client->accessEndpointProvider()->ResolveEndpoint({{"Bucket", bucket}});
  if (!resolved.IsSuccess()) {
    return Fail(
        Code::kIo,
        Format("cannot tell where s3://{} is: {}", bucket, resolved.GetError().GetMessage()),
        "check the bucket's name, AWS_REGION and AWS_ENDPOINT_URL");
  }
  const std::string url = resolved.GetResult().GetURL();
  Endpoint endpoint{.host = Split(url, "://").back(),
                    .uses_tls = !url.starts_with("http://"),
                    .has_bucket_in_path = url.ends_with("/" + bucket)};
  if (endpoint.has_bucket_in_path) {
    endpoint.host.resize(endpoint.host.size() - bucket.size() - 1);
  } else {
    endpoint.host.erase(0, bucket.size() + 1);
  }
  return endpoint;
}

}  // namespace podium::s3
