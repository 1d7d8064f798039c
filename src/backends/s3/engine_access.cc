// How DuckDB and Spark reach S3 with the settings that Podium itself found.

#include "backends/s3/s3.h"
#include "backends/s3/sdk.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::s3 {
namespace {

using sql::QuoteText;

/// The extension copies AWS's variables into settings that any query could show.
constexpr const char* kEngineSettings = R"(
  SET GLOBAL s3_access_key_id = ''; SET GLOBAL s3_secret_access_key = '';
  SET GLOBAL s3_session_token = '';
  SET GLOBAL http_retries = 9; SET GLOBAL http_retry_wait_ms = 50; SET GLOBAL http_retry_backoff = 2;
  SET GLOBAL enable_external_file_cache = true; SET GLOBAL enable_http_metadata_cache = true;)";

}  // namespace

// One secret for each bucket, since its name decides how it is addressed.
Result<storage::EngineAccess> S3::AccessForEngine(const std::string& bucket) {
  const Endpoint endpoint = PODIUM_TRY(EndpointOf(bucket));
  const http::SigningKeys keys = CurrentKeys();
  const std::string name = sql::QuoteName("podium " + bucket);
  const std::string scope = "s3://" + bucket + "/";
  const std::string style = endpoint.has_bucket_in_path ? "path" : "vhost";
  storage::EngineAccess access{
      .extension = "httpfs",
      .setup_sql = kEngineSettings,
      .secret_sql =
          PODIUM_SQL(R"(
        CREATE OR REPLACE TEMPORARY SECRET {name} (
          TYPE s3, SCOPE {scope}, REGION {region},
          KEY_ID {key_id}, SECRET {secret}, SESSION_TOKEN {session_token},
          ENDPOINT {host}, URL_STYLE {style}, USE_SSL {uses_tls}))",
                     name, QuoteText(scope), QuoteText(keys.region), QuoteText(keys.key_id),
                     QuoteText(keys.secret), QuoteText(keys.session_token),
                     QuoteText(endpoint.host), QuoteText(style), endpoint.uses_tls),
      .refusal = {Code::kIo, "DuckDB did not accept the AWS settings",
                  "check the credentials, AWS_REGION and AWS_ENDPOINT_URL"}};
  if (!TheSdk().ca_file.empty()) {
    access.setup_sql += "SET GLOBAL ca_cert_file = " + QuoteText(TheSdk().ca_file);
  }
  return access;
}

// Spark itself passes on the keys that are in the environment. Credentials from anywhere else,
// such as a role, are each machine's own affair.
storage::HadoopAccess S3::AccessForHadoop() {
  storage::HadoopAccess access{
      .scheme = "s3a",
      .variables = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION",
                    "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3",
                    "AWS_EC2_METADATA_DISABLED"},
      .hint = "for S3, set `spark.jars.packages: org.apache.hadoop:hadoop-aws:3.4.2`"};
  const std::string endpoint = FirstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (!endpoint.empty()) {
    access.settings = {{"fs.s3a.endpoint", endpoint}, {"fs.s3a.path.style.access", "true"}};
  }
  const std::string region = FirstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (!region.empty()) access.settings["fs.s3a.endpoint.region"] = region;
  return access;
}

}  // namespace podium::s3
