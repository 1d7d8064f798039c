#pragma once

// Amazon S3 and servers that speak its protocol. The AWS library starts on the first call, and
// finds its credentials, region and endpoint where AWS's own tools do. All of it is thread-safe.
// A request that may pass later is repeated, with growing pauses.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/storage/object_store.h"

namespace podium::storage::s3 {

/// A larger file is uploaded in parts of this size.
inline constexpr int64_t kPartBytes = int64_t{16} << 20;

struct Path {
  std::string bucket;
  std::string key;
};

/// Nothing unless `location` starts with `s3://`, or Hadoop's `s3a://` or `s3n://`.
std::optional<Path> ParsePath(std::string_view location);

/// What another client needs to make the same requests.
struct Access {
  std::string key_id;  ///< Empty if no credentials were found; requests are then anonymous.
  std::string secret;
  std::string session_token;
  std::string region;
  std::string ca_file;

  bool operator==(const Access&) const = default;
};

/// Temporary credentials are renewed, so a later call may give others.
Access CurrentAccess();

/// Where a bucket's requests go, by AWS's own rules for regions and names.
struct Endpoint {
  std::string host;  ///< With any port and path, and without the bucket.
  bool uses_tls = true;
  bool has_bucket_in_path = false;  ///< Otherwise it goes before `host`.
};

Result<Endpoint> EndpointOf(const std::string& bucket);

struct Object {
  std::string bytes;
  std::string tag;  ///< Changes with the bytes.
};

/// kNotFound if the bucket has no such object.
Result<Object> Get(const std::string& location);

/// Creates or replaces `local_path`.
Result<void> Download(const std::string& location, const std::string& local_path);

struct Entry {
  StoredFile file;
  std::string tag;
};

/// The objects whose locations start with `prefix`, in order. Unless `deep`, only those with no
/// further `/`.
Result<std::vector<Entry>> List(const std::string& prefix, bool deep = true);

Result<void> Put(const std::string& location, std::string_view bytes);

/// Writes if the object has `tag`; with an empty one, if there is no object. False if that was not
/// so, which may be the work of this very call: its first request landed, and the reply was lost.
/// kUnsupported if the server knows no conditions, and kOutcomeUnknown if it never answered.
Result<bool> PutIf(const std::string& location, std::string_view bytes, const std::string& tag);

Result<void> Upload(const std::string& local_path, const std::string& location);

/// Succeeds if the object is already gone.
Result<void> Remove(const std::string& location);

}  // namespace podium::storage::s3
