#include "backends/kafka/consumer.h"

#include <librdkafka/rdkafka.h>

#include <array>
#include <span>
#include <thread>

#include "base/text.h"

namespace podium::kafka {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

using Property = std::pair<const char*, const char*>;

/// The project may override these.
constexpr auto kDefaults = std::to_array<Property>({{"client.id", "podium"},
                                                    {"fetch.wait.max.ms", "100"},
                                                    {"fetch.queue.backoff.ms", "10"},
                                                    {"queued.max.messages.kbytes", "16384"},
                                                    {"reconnect.backoff.max.ms", "2000"}});

/// streams::Reading each record once rests on these.
constexpr auto kFixed = std::to_array<Property>({{"enable.auto.commit", "false"},
                                                 {"enable.auto.offset.store", "false"},
                                                 {"enable.partition.eof", "true"},
                                                 {"auto.offset.reset", "earliest"}});

/// Each attempt to reach the brokers waits twice as long as the last.
constexpr int kFirstWaitMs = 500;
constexpr int kLastWaitMs = 8000;
constexpr int kLastWaitOnceRefusedMs = 1000;

/// The message leaves out librdkafka's own, which may repeat the value.
Result<void> Set(rd_kafka_conf_t* config, const std::string& name, const std::string& value) {
  const rd_kafka_conf_res_t outcome =
      rd_kafka_conf_set(config, name.c_str(), value.c_str(), nullptr, 0);
  if (outcome == RD_KAFKA_CONF_OK) return {};
  return Fail(
      Code::kInvalidProject,
      outcome == RD_KAFKA_CONF_UNKNOWN
          ? Format("`{}` is not a property of librdkafka", name)
          : Format("librdkafka does not take that value for `{}`", name),
      "see librdkafka's CONFIGURATION.md; its names are not always those of the Java client");
}

Result<void> Configure(rd_kafka_conf_t* config, const streams::SourceSettings& settings,
                       Consumer::OutOfRange out_of_range) {
  for (const auto& [name, value] : kDefaults) PODIUM_TRY(Set(config, name, value));
  for (const auto& [name, value] : kFixed) PODIUM_TRY(Set(config, name, value));
  for (const auto& [name, value] : settings.properties) {
    for (const auto& [fixed_name, fixed_value] : kFixed) {
      if (name != fixed_name || value == fixed_value) continue;
      return Fail(Code::kInvalidProject, Format("`{}` is always `{}`", name, fixed_value),
                  "remove it: Podium reads every record, and keeps the offsets in the lake");
    }
    if (name != "group.id") PODIUM_TRY(Set(config, name, value));
  }
  // The caller then goes to the earliest offset itself, and knows what it has missed.
  if (out_of_range == Consumer::OutOfRange::kTell) {
    return Set(config, "auto.offset.reset", "error");
  }
  return {};
}

/// As Kafka's own tools print it. Brokers before 2.8 give zero, for which this gives nothing.
std::string IdText(const rd_kafka_Uuid_t* id) {
  if (rd_kafka_Uuid_most_significant_bits(id) == 0 && rd_kafka_Uuid_least_significant_bits(id) == 0)
    return "";
  return ReplaceAll(ReplaceAll(rd_kafka_Uuid_base64str(id), "+", "-"), "/", "_");
}

/// By default librdkafka would ask the controller, which may be the one broker that is down.
rd_kafka_resp_err_t AskForId(rd_kafka_t* client, int32_t broker, const char* topic, int wait_ms,
                             std::string& id) {
  const Owned<rd_kafka_queue_t> answers(rd_kafka_queue_new(client), rd_kafka_queue_destroy);
  const Owned<rd_kafka_TopicCollection_t> names(rd_kafka_TopicCollection_of_topic_names(&topic, 1),
                                                rd_kafka_TopicCollection_destroy);
  const Owned<rd_kafka_AdminOptions_t> options(
      rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_DESCRIBETOPICS),
      rd_kafka_AdminOptions_destroy);
  rd_kafka_AdminOptions_set_request_timeout(options.get(), wait_ms, nullptr, 0);
  rd_kafka_AdminOptions_set_broker(options.get(), broker, nullptr, 0);
  rd_kafka_DescribeTopics(client, names.get(), options.get(), answers.get());
  const Owned<rd_kafka_event_t> answer(rd_kafka_queue_poll(answers.get(), 2 * wait_ms),
                                       rd_kafka_event_destroy);
  if (answer == nullptr) return RD_KAFKA_RESP_ERR__TIMED_OUT;
  const rd_kafka_resp_err_t code = rd_kafka_event_error(answer.get());
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;

  size_t count = 0;
  const rd_kafka_TopicDescription_t** described = rd_kafka_DescribeTopics_result_topics(
      rd_kafka_event_DescribeTopics_result(answer.get()), &count);
  if (count != 1) return RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
  id = IdText(rd_kafka_TopicDescription_topic_id(described[0]));
  return rd_kafka_error_code(rd_kafka_TopicDescription_error(described[0]));
}

}  // namespace

struct Consumer::State {
  static void OnError(rd_kafka_t*, int code, const char* reason, void* opaque) {
    State& state = *static_cast<State*>(opaque);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
      state.was_refused = true;
    } else if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION || !state.was_denied) {
      state.last_error = reason;
      state.was_denied = code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
    }
  }

  /// Calls `ask` with a time limit in milliseconds, again and again until the brokers answer.
  template <typename Ask>
  Result<void> Retry(Ask ask) {
    rd_kafka_poll(client.get(), 0);
    was_refused = was_denied = false;
    last_error.clear();
    for (int wait = kFirstWaitMs;; wait *= 2) {
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(wait);
      const rd_kafka_resp_err_t code = ask(wait);
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
      rd_kafka_poll(client.get(), 0);
      if (wait >= (was_refused ? kLastWaitOnceRefusedMs : kLastWaitMs)) {
        return Fail(
            Code::kIo,
            "cannot read from Kafka: " + (last_error.empty() ? rd_kafka_err2str(code) : last_error),
            "check `brokers` and `properties`; the records stay in Kafka until it answers");
      }
      std::this_thread::sleep_until(deadline);
    }
  }

  Result<rd_kafka_topic_t*> Topic(const std::string& name) {
    if (!topics.contains(name)) {
      rd_kafka_topic_t* topic = rd_kafka_topic_new(client.get(), name.c_str(), nullptr);
      if (topic == nullptr)
        return Fail(Code::kInvalidProject, Format("`{}` cannot be a topic", name));
      topics.emplace(name, Owned<rd_kafka_topic_t>(topic, rd_kafka_topic_destroy));
    }
    return topics.at(name).get();
  }

  std::string last_error;
  bool was_refused = false;
  bool was_denied = false;
  Owned<rd_kafka_t> client{nullptr, rd_kafka_destroy};
  std::map<std::string, Owned<rd_kafka_topic_t>> topics;
  Owned<rd_kafka_queue_t> queue{nullptr, rd_kafka_queue_destroy};
  std::map<std::pair<rd_kafka_topic_t*, int32_t>, std::string> started;  ///< To their streams.
  Owned<rd_kafka_message_t> message{nullptr, rd_kafka_message_destroy};
};

std::string Consumer::Partition::Stream() const {
  return Format("kafka/{}/{}{}", topic, number, suffix);
}

Consumer::Consumer(std::unique_ptr<State> state) : state_(std::move(state)) {}

Result<std::unique_ptr<Consumer>> Consumer::Open(const streams::SourceSettings& settings,
                                                 OutOfRange out_of_range) {
  auto state = std::make_unique<State>();
  Owned<rd_kafka_conf_t> config(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  PODIUM_TRY(Configure(config.get(), settings, out_of_range));
  rd_kafka_conf_set_opaque(config.get(), state.get());
  rd_kafka_conf_set_error_cb(config.get(), State::OnError);
  rd_kafka_conf_set_log_cb(config.get(), [](const rd_kafka_t*, int, const char*, const char*) {});

  std::array<char, 512> report{};
  state->client.reset(rd_kafka_new(RD_KAFKA_CONSUMER, config.get(), report.data(), report.size()));
  if (state->client == nullptr) {
    return Fail(Code::kInvalidProject, Format("librdkafka cannot start: {}", report.data()),
                "check the `properties` of `kafka`");
  }
  std::ignore = config.release();  // NOLINT(bugprone-unused-return-value): the client owns it.
  state->queue.reset(rd_kafka_queue_new(state->client.get()));
  return std::unique_ptr<Consumer>(new Consumer(std::move(state)));
}

Consumer::~Consumer() {
  state_->message.reset();
  for (const auto& [where, stream] : state_->started)
    rd_kafka_consume_stop(where.first, where.second);
}

Result<std::vector<Consumer::Partition>> Consumer::ListPartitions(const std::string& topic,
                                                                  Offsets& offsets) {
  rd_kafka_topic_t* handle = PODIUM_TRY(state_->Topic(topic));
  const rd_kafka_metadata_t* found = nullptr;
  PODIUM_TRY(state_->Retry(
      [&](int wait) { return rd_kafka_metadata(state_->client.get(), 0, handle, &found, wait); }));
  const Owned<const rd_kafka_metadata_t> metadata(found, rd_kafka_metadata_destroy);

  std::vector<Partition> partitions;
  for (const auto& described : std::span(found->topics, found->topic_cnt)) {
    if (described.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      return Fail(Code::kIo,
                  Format("cannot read topic `{}`: {}", topic, rd_kafka_err2str(described.err)),
                  "check that the topic exists, and that this user may read it");
    }
    std::string id;
    int attempt = 0;
    PODIUM_TRY(state_->Retry([&](int wait) {
      if (found->broker_cnt == 0) return RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE;
      const int32_t broker = found->brokers[attempt++ % found->broker_cnt].id;
      return AskForId(state_->client.get(), broker, topic.c_str(), wait, id);
    }));
    const std::string suffix = StreamSuffix(topic, id, offsets);
    partitions.reserve(described.partition_cnt);
    for (const auto& each : std::span(described.partitions, described.partition_cnt)) {
      partitions.push_back({topic, each.id, suffix, each.leader, !id.empty()});
    }
  }
  return partitions;
}

Result<Consumer::Range> Consumer::RangeOf(const Partition& partition) {
  Range range;
  PODIUM_TRY(state_->Retry([&](int wait) {
    return rd_kafka_query_watermark_offsets(state_->client.get(), partition.topic.c_str(),
                                            partition.number, &range.begin, &range.end, wait);
  }));
  return range;
}

Result<void> Consumer::Start(const Partition& partition, int64_t offset) {
  rd_kafka_topic_t* topic = PODIUM_TRY(state_->Topic(partition.topic));
  const auto old = state_->started.find({topic, partition.number});
  if (old != state_->started.end() && old->second == partition.Stream()) return {};
  return Restart(partition, offset);
}

Result<void> Consumer::Restart(const Partition& partition, int64_t offset) {
  rd_kafka_topic_t* topic = PODIUM_TRY(state_->Topic(partition.topic));
  if (state_->started.erase({topic, partition.number}) > 0) {
    rd_kafka_consume_stop(topic, partition.number);
  }
  if (rd_kafka_consume_start_queue(topic, partition.number, offset, state_->queue.get()) != 0) {
    return Fail(Code::kIo, Format("cannot read {}: {}", partition.Stream(),
                                  rd_kafka_err2str(rd_kafka_last_error())));
  }
  state_->started[{topic, partition.number}] = partition.Stream();
  return {};
}

Result<std::optional<Consumer::Message>> Consumer::Poll(Micros patience) {
  state_->message.reset(
      rd_kafka_consume_queue(state_->queue.get(), static_cast<int>(patience / 1000)));
  const rd_kafka_message_t* got = state_->message.get();
  if (got == nullptr) return std::nullopt;
  const bool is_end = got->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  const bool is_out_of_range = got->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET;
  if (got->err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end && !is_out_of_range) {
    return Fail(Code::kIo, Format("cannot read from Kafka: {}", rd_kafka_message_errstr(got)));
  }
  Message message{Message::Kind::kRecord,
                  {state_->started[{got->rkt, got->partition}], got->offset}};
  if (is_end || is_out_of_range) {
    message.kind = is_end ? Message::Kind::kEnd : Message::Kind::kOutOfRange;
    return message;
  }
  if (got->payload == nullptr) message.kind = Message::Kind::kTombstone;
  message.record.cursor = streams::Cursor::AtOffset(got->offset + 1);
  message.record.data = {static_cast<const char*>(got->payload), got->len};
  message.timestamp = rd_kafka_message_timestamp(got, nullptr);
  return message;
}

}  // namespace podium::kafka
