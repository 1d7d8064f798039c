#pragma once

#include <string>

namespace podium::catalog {

/// Which catalog names a lake's tables, and how to sign in. Any field may hold a secret.
struct Address {
  /// Its scheme is one of `Backends()`. Empty is `catalog.db` in the lake.
  std::string url;
  std::string name = "podium";  ///< The `catalog_name` in a database server.

  /// These are for a REST catalog.
  std::string warehouse;
  std::string token;
  std::string client_id;
  std::string client_secret;
  std::string oauth2_url;
  std::string scope;
  std::string sigv4_service;
  std::string sigv4_region;

  [[nodiscard]] bool IsRest() const { return url.starts_with("http"); }
};

}  // namespace podium::catalog
