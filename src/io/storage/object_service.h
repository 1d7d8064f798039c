#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/registry.h"
#include "base/result.h"
#include "io/storage/object_store.h"

namespace podium::storage {

struct VersionedBytes {
  std::string bytes;
  std::string version;  ///< As in `StoredFile`.
};

/// What lets DuckDB read one bucket.
struct EngineAccess {
  std::string extension;
  std::string setup_sql;   ///< Runs once, after the extension is loaded.
  std::string secret_sql;  ///< Runs whenever it has changed. It is never shown.
  Error refusal;           ///< Stands for DuckDB's own error, which could quote the secret.
};

/// What lets Spark reach the service through Hadoop.
struct HadoopAccess {
  std::string scheme;
  std::map<std::string, std::string> settings;  ///< Hadoop's own names, such as `fs.s3a.endpoint`.
  std::vector<std::string> variables;           ///< The environment variables that tasks need.
  std::string hint;                             ///< For when Spark cannot open a location.
};

/// A service that keeps objects in buckets, at locations such as `s3://bucket/key`. Thread-safe.
/// It repeats a request that may pass later, and takes no stray reply for the service's own.
class ObjectService {
 public:
  struct Names {
    std::string scheme;       ///< The one that Podium writes, of all that it is registered under.
    std::string title;        ///< For messages, like the next.
    std::string credentials;  ///< Where they come from.
  };

  virtual ~ObjectService() = default;

  [[nodiscard]] virtual Names names() const = 0;

  /// kNotFound if the bucket has no such object.
  virtual Result<VersionedBytes> Get(const std::string& location) = 0;

  /// Creates or replaces `local_path`.
  virtual Result<void> Download(const std::string& location, const std::string& local_path) = 0;

  /// The objects whose locations start with `prefix`, in order.
  virtual Result<std::vector<StoredFile>> List(const std::string& prefix) = 0;

  /// These two create or replace an object, which is never seen in part.
  virtual Result<void> Put(const std::string& location, std::string_view bytes) = 0;
  virtual Result<void> Upload(const std::string& local_path, const std::string& location) = 0;

  /// Like `Put`, if the object still has `version`; with an empty one, if there is no object. Of
  /// rival writers, one wins. False if the condition did not hold, which may be the work of this
  /// very call: its first request landed, and the reply was lost. kUnsupported if the server knows
  /// no conditions, and kOutcomeUnknown if the write may have landed.
  virtual Result<bool> PutIf(const std::string& location, std::string_view bytes,
                             const std::string& version) = 0;

  /// Succeeds if the object is already gone.
  virtual Result<void> Remove(const std::string& location) = 0;

  /// With the current credentials, so a later call may give another.
  virtual Result<EngineAccess> AccessForEngine(const std::string& bucket) = 0;

  virtual HadoopAccess AccessForHadoop() = 0;
};

/// By scheme. A service lives as long as the process.
Registry<ObjectService*>& ObjectServices();

/// Null for a local location, and for a scheme that no service has.
ObjectService* ServiceOf(std::string_view location);

inline bool IsRemote(std::string_view location) { return ServiceOf(location) != nullptr; }

/// These two take a remote location. `s3a://b/k` gives `b`, and `s3://b/k`.
std::string BucketOf(std::string_view location);
std::string CanonicalUrl(std::string_view location);

/// For messages: "s3://", or "gs:// or s3://".
std::string RemoteSchemes();

}  // namespace podium::storage
