#include "base/text.h"
#include "project/specs/settings.h"
#include "project/yaml/fields.h"
#include "tables/catalog/backends.h"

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
  PODIUM_TRY(ReadKeys(value, "`oauth2`",
                      {{"client_id", TextOf, address.client_id},
                       {"client_secret", TextOf, address.client_secret, "${CATALOG_SECRET}"},
                       {"url", TextOf, address.oauth2_url},
                       {"scope", TextOf, address.scope}}));
  if (address.oauth2_url.empty() || IsHttp(address.oauth2_url)) return {};
  return Invalid(value.place(), "the `url` of `oauth2` is not a URL", "start it with `https://`");
}

Result<void> ReadSigV4(const Yaml& value, catalog::Address& address) {
  return ReadKeys(value, "`sigv4`",
                  {{"service", TokenOf, address.sigv4_service, "glue"},
                   {"region", TokenOf, address.sigv4_region}});
}

Result<TableName> WritableTableOf(const Yaml& value) {
  TableName name = PODIUM_TRY(TableNameOf(value));
  if (name.role() != TableRole::kForeign) return name;
  return Invalid(value.place(), "`allow_writes` lists the pipeline's own tables",
                 "write `silver.events`, or `gold.*` for a whole layer");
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

Result<void> ReadCatalog(const Yaml& value, Settings& settings) {
  catalog::Address& address = settings.catalog;
  if (value.kind != Yaml::Kind::kMap) {
    address.url = PODIUM_TRY(CatalogUrlOf(value));
    return {};
  }
  PODIUM_TRY(ReadKeys(value, "`catalog`",
                      {{"url", CatalogUrlOf, address.url},
                       {"name", TextOf, address.name},
                       {"warehouse", TextOf, address.warehouse},
                       {"token", TokenOf, address.token},
                       {"oauth2", ReadOauth2, address},
                       {"sigv4", ReadSigV4, address},
                       {"allow_writes", EachItem(WritableTableOf), settings.allow_writes}}));
  return CheckKeysSuitCatalog(value, address);
}

}  // namespace podium::project
