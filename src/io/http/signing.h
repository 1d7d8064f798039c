#pragma once

#include <string>

#include "base/registry.h"

namespace podium::http {

struct SigningKeys {
  std::string key_id;  ///< Empty if no credentials were found.
  std::string secret;
  std::string session_token;
  std::string region;
};

/// Signs a request as AWS's services require.
struct SigV4 {
  std::string service;
  SigningKeys keys;
};

/// Who finds each cloud's current keys, such as `aws`. Temporary keys change, so ask every time.
Registry<SigningKeys (*)()>& KeyProviders();

}  // namespace podium::http
