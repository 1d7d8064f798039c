#include "backends/s3/s3_credentials.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>

#include <algorithm>

namespace podium::s3 {
namespace {

using Clock = std::chrono::system_clock;

constexpr Clock::duration kShortestPause = std::chrono::seconds(1);

/// Credentials in a file have no end, but may be replaced.
constexpr Clock::duration kLongestPause = std::chrono::minutes(5);

/// A search that finds nothing can take seconds, so it gets this share of the time at most.
constexpr int kPauseInSearches = 20;

}  // namespace

Aws::Auth::AWSCredentials RenewedCredentials::GetAWSCredentials() {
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

}  // namespace podium::s3
