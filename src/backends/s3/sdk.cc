#include "backends/s3/sdk.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/config/EndpointResolver.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/text.h"

namespace podium::s3 {
namespace {

using Clock = std::chrono::system_clock;

constexpr Clock::duration kShortestPause = std::chrono::seconds(1);

/// Credentials in a file have no end, but may be replaced.
constexpr Clock::duration kLongestPause = std::chrono::minutes(5);

/// A search that finds nothing can take seconds, so it gets this share of the time at most.
constexpr int kPauseInSearches = 20;

/// What AWS's default chain finds. Thread-safe, and usable once the AWS library has started.
///
/// Temporary credentials are looked up again when half of their life has passed, since DuckDB keeps
/// the ones that a statement began with. A search that finds none is repeated after a pause, in
/// which requests go on with the earlier credentials while those last, and then anonymously.
class RenewedCredentials : public Aws::Auth::AWSCredentialsProvider {
 public:
  Aws::Auth::AWSCredentials GetAWSCredentials() override {
    const std::scoped_lock lock(mutex_);
    const Clock::time_point start = Clock::now();
    if (start < next_search_) return credentials_;

    // A new chain, because its providers keep what they found until just before it ends.
    const Aws::Auth::AWSCredentials found =
        Aws::Auth::DefaultAWSCredentialsProviderChain().GetAWSCredentials();
    if (!found.IsEmpty() || credentials_.IsExpired()) credentials_ = found;

    const Clock::time_point now = Clock::now();
    const Clock::duration pause =
        credentials_.IsEmpty() ? (now - start) * kPauseInSearches
                               : (credentials_.GetExpiration().UnderlyingTimestamp() - now) / 2;
    next_search_ = now + std::clamp(pause, kShortestPause, kLongestPause);
    return credentials_;
  }

 private:
  std::mutex mutex_;
  Aws::Auth::AWSCredentials credentials_;
  Clock::time_point next_search_;
};

/// From the environment, else from the profile.
std::string Setting(const char* variable, const char* profile_key) {
  if (std::string value = FirstVariable({variable}); !value.empty()) return value;
  return Aws::Config::GetCachedConfigValue(Aws::Auth::GetConfigProfileName(), profile_key);
}

Aws::S3::S3ClientConfiguration Configuration() {
  // Asking EC2 for its region would cost every other machine seconds.
  Aws::S3::S3ClientConfiguration config({.shouldDisableIMDS = true});
  if (std::string region = FirstVariable({"AWS_REGION"}); !region.empty()) config.region = region;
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

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return "";
}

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
  // The rules are slow to apply, and every file of a scan asks.
  static std::mutex mutex;
  static std::map<std::string, Endpoint> known;
  const std::scoped_lock lock(mutex);
  if (const auto found = known.find(bucket); found != known.end()) return found->second;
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
  return known[bucket] = endpoint;
}

}  // namespace podium::s3
