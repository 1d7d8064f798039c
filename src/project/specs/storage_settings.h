#pragma once

#include <string>

#include "base/result.h"
#include "project/project.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// A local path, as `LocalPathOf` gives it, or a URL in a bucket, such as `s3://bucket/…`.
Result<std::string> PathOrUrlOf(const Yaml& value);

/// The root of a lake in a bucket, with no closing slash. `written` came from `PathOrUrlOf(value)`.
Result<std::string> RemoteLakeOf(const Yaml& value, std::string written);

/// Sets `catalog` and `allow_writes` from the key `catalog`. No error repeats a URL or a secret.
Result<void> ReadCatalog(const Yaml& value, Settings& settings);

}  // namespace podium::project
