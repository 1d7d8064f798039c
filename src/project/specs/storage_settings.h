#pragma once

#include <string>

#include "base/result.h"
#include "project/project.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// A local path, as `LocalPathOf` gives it, or `s3://bucket/…`.
Result<std::string> PathOrS3Of(const Yaml& value);

/// The root of a lake on S3, with no closing slash. `written` came from `PathOrS3Of(value)`.
Result<std::string> S3LakeOf(const Yaml& value, std::string written);

/// Sets `catalog` and `allow_writes` from the key `catalog`. No error repeats a URL or a secret.
Result<void> ReadCatalog(const Yaml& value, Settings& settings);

}  // namespace podium::project
