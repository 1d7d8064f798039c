#include "backends/kafka/settings.h"

#include <algorithm>

#include "base/text.h"
#include "project/yaml/fields.h"

namespace podium::kafka {
namespace {

Result<project::Names> TopicsOf(const project::Yaml& value) {
  constexpr std::string_view kLegal = "abcdefghijklmnopqrstuvwxyz0123456789._-";
  project::Names topics = PODIUM_TRY(project::TextsOf(value));
  for (const std::string& topic : topics) {
    if (ToLower(topic).find_first_not_of(kLegal) == std::string::npos) continue;
    return Invalid(value.place(), Format("`{}` cannot be a topic's name", topic),
                   "list each topic by name, as in `topics: [clicks, orders]`");
  }
  std::ranges::sort(topics);
  topics.erase(std::ranges::unique(topics).begin(), topics.end());
  return topics;
}

}  // namespace

Result<streams::SourceSettings> ParseSettings(const project::Yaml& block) {
  PODIUM_TRY(ExpectMap(block, "brokers: localhost:9092"));
  streams::SourceSettings source;
  project::Names brokers;
  const project::Yaml* topic = block.Find("topic");
  PODIUM_TRY(ReadKeys(
      block, "`kafka`",
      {{"brokers", project::TextsOf, brokers, "localhost:9092"},
       {"topics", TopicsOf, source.topics, topic == nullptr ? "[events]" : ""},
       {"topic", TopicsOf, source.topics},
       {"properties", project::EachEntry(project::PropertyOf, "security.protocol: sasl_ssl"),
        source.properties}}));
  if (topic != nullptr && block.Find("topics") != nullptr) {
    return Invalid(topic->place(), "`kafka` has both `topic` and `topics`", "remove one");
  }
  source.properties.emplace(source.properties.begin(), "bootstrap.servers", Join(brokers, ","));
  return source;
}

}  // namespace podium::kafka
