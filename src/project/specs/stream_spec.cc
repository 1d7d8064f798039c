#include "project/specs/stream_spec.h"

#include <algorithm>

#include "base/text.h"
#include "project/yaml/fields.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

Result<Names> TopicsOf(const Yaml& value) {
  constexpr std::string_view kLegal = "abcdefghijklmnopqrstuvwxyz0123456789._-";
  Names topics = PODIUM_TRY(TextsOf(value));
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

Result<HttpSource> ParseHttpSource(const Yaml& value) {
  PODIUM_TRY(ExpectMap(value, "write_keys: [dev]"));
  PODIUM_TRY(CheckKeys(value, "`http`", {"write_keys", "correct_clock"}));
  HttpSource source;
  PODIUM_TRY(Needed(value, "write_keys", "`http`", "[\"${WRITE_KEY:-dev}\"]"));
  PODIUM_TRY(Read(value, "write_keys", TextsOf, source.write_keys));
  PODIUM_TRY(Read(value, "correct_clock", BoolOf, source.correct_clock));
  return source;
}

Result<StreamSpec> ParseKafkaSource(const Yaml& value) {
  PODIUM_TRY(ExpectMap(value, "brokers: localhost:9092"));
  PODIUM_TRY(CheckKeys(value, "`kafka`", {"brokers", "topics", "topic", "properties"}));
  StreamSpec source{.place = value.place(), .kind = value.key};
  const Yaml* brokers = PODIUM_TRY(Needed(value, "brokers", "`kafka`", "localhost:9092"));
  source.properties.emplace_back("bootstrap.servers", Join(PODIUM_TRY(TextsOf(*brokers)), ","));

  const Yaml* topics = value.Find("topic");
  if (topics != nullptr && value.Find("topics") != nullptr) {
    return Invalid(topics->place(), "`kafka` has both `topic` and `topics`", "remove one");
  }
  if (topics == nullptr) topics = PODIUM_TRY(Needed(value, "topics", "`kafka`", "[events]"));
  source.topics = PODIUM_TRY(TopicsOf(*topics));

  if (const Yaml* properties = value.Find("properties")) {
    PODIUM_TRY(ExpectMap(*properties, "security.protocol: sasl_ssl"));
    for (const Yaml& property : properties->children) {
      source.properties.emplace_back(property.key, PODIUM_TRY(LiteralOf(property)));
    }
  }
  return source;
}

}  // namespace podium::project
