#pragma once

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

Result<HttpSource> ParseHttpSource(const Yaml& value);
Result<StreamSpec> ParseKafkaSource(const Yaml& value);

}  // namespace podium::project
