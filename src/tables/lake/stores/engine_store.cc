#include "tables/lake/stores/engine_store.h"

#include <tuple>

#include "base/text.h"
#include "io/sql/extensions.h"
#include "io/sql/sql_text.h"

namespace podium::lake {
namespace {

using sql::QuoteText;

/// The extension copies AWS's variables into settings that any query could show.
constexpr const char* kSettings = R"(
  SET GLOBAL s3_access_key_id = ''; SET GLOBAL s3_secret_access_key = '';
  SET GLOBAL s3_session_token = '';
  SET GLOBAL http_retries = 9; SET GLOBAL http_retry_wait_ms = 50; SET GLOBAL http_retry_backoff = 2;
  SET GLOBAL enable_external_file_cache = true; SET GLOBAL enable_http_metadata_cache = true;)";

/// One secret for each bucket, since its name decides how it is addressed.
std::string SecretSql(const std::string& bucket, const storage::s3::Endpoint& endpoint,
                      const storage::s3::Access& access) {
  const std::vector<std::string> options = {
      "SCOPE " + QuoteText(Format("s3://{}/", bucket)),
      "KEY_ID " + QuoteText(access.key_id),
      "SECRET " + QuoteText(access.secret),
      "SESSION_TOKEN " + QuoteText(access.session_token),
      "REGION " + QuoteText(access.region),
      "ENDPOINT " + QuoteText(endpoint.host),
      "URL_STYLE " + QuoteText(endpoint.has_bucket_in_path ? "path" : "vhost"),
      Format("USE_SSL {}", endpoint.uses_tls)};
  return Format("CREATE OR REPLACE TEMPORARY SECRET {} (TYPE s3, {})",
                sql::QuoteName("podium " + bucket), Join(options, ", "));
}

}  // namespace

// A table's metadata is read before its rows, so this is where a failure can be reported.
Result<std::string> EngineStore::Read(const std::string& location) {
  std::string bytes = PODIUM_TRY(inner().Read(location));
  PODIUM_TRY(ReadyEngineFor(inner().EnginePath(location)));
  return bytes;
}

std::string EngineStore::EnginePath(const std::string& location) const {
  std::string path = inner().EnginePath(location);
  // After a failure, the statement that opens the path fails too.
  std::ignore = ReadyEngineFor(path);
  return path;
}

Result<void> EngineStore::ReadyEngineFor(const std::string& engine_path) const {
  const std::optional<storage::s3::Path> path = storage::s3::ParsePath(engine_path);
  if (!path) return {};
  storage::s3::Access access = storage::s3::CurrentAccess();
  const std::scoped_lock lock(mutex_);
  const auto granted = granted_.find(path->bucket);
  if (granted != granted_.end() && granted->second == access) return {};
  if (granted_.empty()) {
    PODIUM_TRY(sql::LoadExtension(engine_, "httpfs"));
    PODIUM_TRY(engine_.Configure(kSettings));
    if (!access.ca_file.empty()) {
      PODIUM_TRY(engine_.Configure("SET GLOBAL ca_cert_file = " + QuoteText(access.ca_file)));
    }
  }
  const storage::s3::Endpoint endpoint = PODIUM_TRY(storage::s3::EndpointOf(path->bucket));
  // DuckDB's message could quote the statement.
  if (!engine_.Configure(SecretSql(path->bucket, endpoint, access))) {
    return Fail(Code::kIo, "DuckDB did not accept the AWS settings",
                "check the credentials, AWS_REGION and AWS_ENDPOINT_URL");
  }
  granted_[path->bucket] = std::move(access);
  return {};
}

}  // namespace podium::lake
