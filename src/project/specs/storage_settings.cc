#include "project/specs/storage_settings.h"

#include "base/text.h"
#include "io/storage/object_service.h"
#include "project/yaml/fields.h"
#include "project/yaml/source_text.h"
#include "tables/catalog/backends.h"
#include "tables/iceberg/table_name.h"

namespace podium::project {
namespace {

constexpr size_t kNowhere = std::string::npos;

bool IsHttp(const std::string& url) {
  return url.starts_with("http://") || url.starts_with("https://");
}

Result<std::string> CatalogUrlOf(const Yaml& value) {
  std::string url = PODIUM_TRY(TextOf(value));
  if (url == "sqlite") return "";
  if (catalog::Backends().FindByScheme(url) == nullptr) {
    return Invalid(value.place(), "this is not a catalog that Podium knows",
                   "write `postgresql://…`, or an Iceberg REST catalog's `https://…`");
  }
  const size_t at = url.rfind('@');
  if (IsHttp(url) && url.find_first_of("@?#") != kNowhere) {
    return Invalid(value.place(), "a REST catalog's URL cannot hold a password or parameters",
                   "write `catalog: {url: …, token: …}`, or use `oauth2` or `warehouse` there");
  }
  // Part of such a password would be taken for the host, and be shown in errors.
  if (at != kNowhere && url.find_first_of("@/", url.find("://") + 3) != at) {
    return Invalid(value.place(), "the catalog's user or password holds `@` or `/`",
                   "write them as %40 and %2F, or set PGPASSWORD instead");
  }
  return url;
}

/// It goes into a request's header.
Result<std::string> TokenOf(const Yaml& value) {
  std::string token(Trim(PODIUM_TRY(TextOf(value))));
  if (token.find_first_of("\r\n") == kNowhere) return token;
  return Invalid(value.place(), Format("`{}` holds a line break", value.key),
                 "give it on one line");
}

Result<void> ReadOauth2(const Yaml& value, catalog::Address& address) {
  PODIUM_TRY(CheckKeys(value, "`oauth2`", {"client_id", "client_secret", "url", "scope"}));
  PODIUM_TRY(Needed(value, "client_secret", "`oauth2`", "client_secret: ${CATALOG_SECRET}"));
  PODIUM_TRY(Read(value, "client_id", TextOf, address.client_id));
  PODIUM_TRY(Read(value, "client_secret", TextOf, address.client_secret));
  PODIUM_TRY(Read(value, "scope", TextOf, address.scope));
  PODIUM_TRY(Read(value, "url", TextOf, address.oauth2_url));
  if (address.oauth2_url.empty() || IsHttp(address.oauth2_url)) return {};
  return Invalid(value.place(), "the `url` of `oauth2` is not a URL", "start it with `https://`");
}

Result<void> ReadSigV4(const Yaml& value, catalog::Address& address) {
  PODIUM_TRY(CheckKeys(value, "`sigv4`", {"service", "region"}));
  PODIUM_TRY(Needed(value, "service", "`sigv4`", "service: glue"));
  PODIUM_TRY(Read(value, "service", TokenOf, address.sigv4_service));
  return Read(value, "region", TokenOf, address.sigv4_region);
}

Result<std::vector<TableName>> AllowedWritesOf(const Yaml& value) {
  std::vector<TableName> names;
  for (const Yaml* item : ItemsOf(value)) {
    names.push_back(PODIUM_TRY(TableNameOf(*item)));
    if (!iceberg::IsPipelineSpace(names.back().space)) {
      return Invalid(item->place(), "`allow_writes` lists the pipeline's own tables",
                     "write `silver.events`, or `gold.*` for a whole layer");
    }
  }
  return names;
}

Result<void> CheckKeysSuitCatalog(const Yaml& value, const catalog::Address& address) {
  int sign_ins = 0;
  for (const Yaml& entry : value.children) {
    const bool signs_in = entry.key == "token" || entry.key == "oauth2" || entry.key == "sigv4";
    if ((signs_in || entry.key == "warehouse") && !address.IsRest()) {
      return Invalid(entry.place(), Format("`{}` is for a REST catalog", entry.key),
                     "set `url` to its `https://…`, or remove this key");
    }
    if (entry.key == "name" && (address.url.empty() || !catalog::IsSql(address))) {
      return Invalid(entry.place(), "`name` is for a PostgreSQL catalog", "remove this key");
    }
    if (signs_in && ++sign_ins > 1) {
      return Invalid(entry.place(), "a catalog has one way to sign in",
                     "keep one of `token`, `oauth2` and `sigv4`");
    }
  }
  return {};
}

}  // namespace

Result<std::string> PathOrUrlOf(const Yaml& value) {
  const std::string text = PODIUM_TRY(TextOf(value));
  const storage::ObjectService* service = storage::ServiceOf(text);
  if (service == nullptr) return LocalPathOf(value);
  const std::string bucket = ToLower(storage::BucketOf(text));
  if (bucket.empty() ||
      bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != kNowhere) {
    const storage::ObjectService::Names names = service->names();
    return Invalid(value.place(),
                   Format("`{}` must name a bucket after {}://", value.key, names.scheme),
                   Format("write `{}://BUCKET/PREFIX`; credentials come from {}", names.scheme,
                          names.credentials));
  }
  return storage::CanonicalUrl(text);
}

Result<std::string> RemoteLakeOf(const Yaml& value, std::string written) {
  const storage::ObjectService::Names names = storage::ServiceOf(written)->names();
  while (written.ends_with('/')) written.pop_back();
  const std::string path = written.substr(written.find("://") + 3) + "/";
  // Engines disagree on what these mean in a location.
  if (path.find_first_of("*?[\\#") != kNowhere || path.contains("//") || path.contains("/./") ||
      path.contains("/../")) {
    return Invalid(
        value.place(),
        Format("a lake on {} cannot have `*?[\\#`, `//` or a folder of dots in its prefix",
               names.title),
        Format("choose a plainer prefix, as in `{}://BUCKET/lake`", names.scheme));
  }
  return written;
}

Result<void> ReadCatalog(const Yaml& value, Settings& settings) {
  catalog::Address& address = settings.catalog;
  if (value.kind != Yaml::Kind::kMap) {
    address.url = PODIUM_TRY(CatalogUrlOf(value));
    return {};
  }
  PODIUM_TRY(CheckKeys(value, "`catalog`",
                       {"url", "name", "warehouse", "token", "oauth2", "sigv4", "allow_writes"}));
  PODIUM_TRY(Read(value, "url", CatalogUrlOf, address.url));
  PODIUM_TRY(CheckKeysSuitCatalog(value, address));
  PODIUM_TRY(Read(value, "name", TextOf, address.name));
  PODIUM_TRY(Read(value, "warehouse", TextOf, address.warehouse));
  PODIUM_TRY(Read(value, "token", TokenOf, address.token));
  if (const Yaml* oauth2 = value.Find("oauth2")) PODIUM_TRY(ReadOauth2(*oauth2, address));
  if (const Yaml* sigv4 = value.Find("sigv4")) PODIUM_TRY(ReadSigV4(*sigv4, address));
  return Read(value, "allow_writes", AllowedWritesOf, settings.allow_writes);
}

}  // namespace podium::project
