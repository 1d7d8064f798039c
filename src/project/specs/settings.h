#pragma once

#include <string>

#include "base/registry.h"
#include "base/result.h"
#include "project/project.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// A back end that has a top-level key of its own adds a parser for it.
using SectionParser = Result<std::any> (*)(const Yaml&);
Registry<SectionParser>& SectionParsers();

/// A back end that holds streams adds one for the key that declares it in a bronze table.
using StreamParser = Result<streams::SourceSettings> (*)(const Yaml&);
Registry<StreamParser>& StreamParsers();

/// An online store adds the scheme of its URLs, with one such URL for messages.
Registry<std::string>& OnlineSchemes();

/// Sets `catalog` and `allow_writes` from the key `catalog`. No error repeats a URL or a secret.
Result<void> ReadCatalog(const Yaml& value, Settings& settings);

struct ProjectFile {
  Settings settings;
  Yaml root;
};

/// Reads podium.yaml and its top-level keys. Tables are left as they were written.
Result<ProjectFile> ReadProjectFile(const std::string& folder);

}  // namespace podium::project
