// Each space is one hash, `PREFIX:space:NAME`, which holds its lease too, so that a flush or an
// eviction takes both. The set `PREFIX:spaces` names them.

#include "backends/redis/backend.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <mutex>
#include <ranges>

#include "backends/redis/connection.h"
#include "base/text.h"
#include "io/http/metrics.h"
#include "project/specs/settings.h"
#include "serving/store/store.h"

namespace podium::redis {
namespace {

using serving::Change;
using serving::Lease;
using serving::Record;
using Words = std::vector<std::string_view>;

/// Not UTF-8, so no id is spelled like it.
constexpr std::string_view kLeaseField = "\xff\xff";

constexpr Micros kWriteTimeout = 5 * kSecond;

/// After a failure, calls fail at once for this long, and then one tries again.
constexpr Micros kBackoff = kSecond / 2;

constexpr std::string_view kFormatLabel = " format=";

// These two scripts take the lease's field, then the lease as "VERSION WRITER format=N writes=N".
// Each gives the lease that the hash holds afterwards, which is nil if there is no hash.

/// Then the space's name, and whether the lease overrides.
constexpr std::string_view kAcquireScript = R"(
local held = redis.call('HGET', KEYS[1], ARGV[1])
local function format(lease) return tonumber(lease:match(' format=(%d+)')) end
local function version(lease) return tonumber(lease:match('%d+')) end
if held and format(held) then
  if format(held) > format(ARGV[2]) then return held end
  if version(held) > version(ARGV[2]) and ARGV[4] ~= 'yes' then return held end
end
local is_new = ARGV[2]:match(' writes=0$')
if not is_new and (held or ''):match(' .*') ~= ARGV[2]:match(' .*') then return held end
redis.call('SADD', KEYS[2], ARGV[3])
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return ARGV[2])";

/// Then the lease after the write, how many keys to remove, those keys, and pairs of key and
/// record.
constexpr std::string_view kPutScript = R"(
local held = redis.call('HGET', KEYS[1], ARGV[1])
if held ~= ARGV[2] or held == ARGV[3] then return held end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
local pairs_from = 5 + tonumber(ARGV[4])
for i = 5, pairs_from - 1 do redis.call('HDEL', KEYS[1], ARGV[i]) end
for i = pairs_from, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
return ARGV[3])";

/// Takes only the space's name.
constexpr std::string_view kDropScript = R"(
redis.call('UNLINK', KEYS[1])
return redis.call('SREM', KEYS[2], ARGV[1]))";

std::string TextOf(const redisReply* reply) { return {reply->str, reply->len}; }

std::span<redisReply* const> ItemsOf(const redisReply* reply) {
  return {reply->element, reply->elements};
}

std::string Spell(const Lease& lease, int further_writes = 0) {
  return Format("{} {}{}{} writes={}", lease.version, lease.writer, kFormatLabel,
                serving::kRecordFormat, lease.writes + further_writes);
}

// What each command's reply must look like. Any other is a failure, and never an absence.
using ReplyTest = std::function<bool(const redisReply*)>;

bool IsInteger(const redisReply* reply) { return reply->type == REDIS_REPLY_INTEGER; }
bool IsText(const redisReply* reply) { return reply->type == REDIS_REPLY_STRING; }
bool IsTextOrNil(const redisReply* reply) {
  return IsText(reply) || reply->type == REDIS_REPLY_NIL;
}

bool IsTexts(const redisReply* reply) {
  return reply->type == REDIS_REPLY_ARRAY && std::ranges::all_of(ItemsOf(reply), IsText);
}

bool IsPage(const redisReply* reply) {
  return reply->elements == 2 && IsText(reply->element[0]) && IsTexts(reply->element[1]) &&
         reply->element[1]->elements % 2 == 0;
}

/// Whether `held` is a lease that this version can use, and is `wanted` unless that is empty.
Result<void> CheckLease(const std::string& space, const redisReply* held,
                        std::string_view wanted = {}) {
  const std::string_view lease(held->str, held->len);
  const size_t label = lease.find(kFormatLabel);
  if (label == std::string_view::npos) return serving::NoSuchSpace(space);
  int64_t format = 0;
  std::from_chars(lease.begin() + label + kFormatLabel.size(), lease.end(), format);
  if (const Result<void> known = CheckStoredFormat(format, serving::kRecordFormat); !known) {
    return Within(Format("cannot use `{}` in Redis", space), known.error());
  }
  if (!wanted.empty() && lease != wanted) return serving::LeaseLost(space);
  return {};
}

class RedisStore : public serving::Store {
 public:
  explicit RedisStore(Address address)
      : Store(
            {"Redis",
             "give this one its own `prefix` in the URL of `online`; or, if it replaces that lake "
             "as a later version or a restored backup, delete the key `PREFIX:space:owner`",
             true}),
        address_(std::move(address)),
        index_(address_.prefix + ":spaces") {}

  [[nodiscard]] int64_t epoch() const override { return epoch_; }

  Result<std::vector<Record>> Get(const std::string& space, std::span<const std::string_view> keys,
                                  const Lease* lease) override {
    const std::string hash = HashOf(space);
    Words words = {"HMGET", hash, kLeaseField};
    words.append_range(keys);
    const auto has_each = [&](const redisReply* reply) {
      return reply->elements == keys.size() + 1 && std::ranges::all_of(ItemsOf(reply), IsTextOrNil);
    };
    const Reply reply =
        PODIUM_TRY(Call(words, has_each, lease ? Purpose::kSyncing : Purpose::kServing));
    std::vector<Record> records(keys.size());
    const Result<void> usable = CheckLease(space, reply->element[0], lease ? Spell(*lease) : "");
    if (!usable && lease == nullptr && usable.error().code == Code::kNotFound) return records;
    PODIUM_TRY(usable);
    for (const auto [record, item] : std::views::zip(records, ItemsOf(reply.get()).subspan(1))) {
      if (IsText(item)) record = std::make_shared<const std::string>(TextOf(item));
    }
    return records;
  }

  Result<void> Acquire(const std::string& space, const Lease& lease) override {
    const std::string spelled = Spell(lease);
    const Reply held =
        PODIUM_TRY(Call({"EVAL", kAcquireScript, "2", HashOf(space), index_, kLeaseField, spelled,
                         space, lease.overrides ? "yes" : "no"},
                        IsTextOrNil));
    return CheckLease(space, held.get(), spelled);
  }

  Result<void> Put(const std::string& space, const Lease& lease,
                   std::vector<Change> changes) override {
    const auto written =
        std::ranges::partition(changes, [](const Change& change) { return !change.record; });
    const std::string hash = HashOf(space);
    const std::string before = Spell(lease);
    const std::string after = Spell(lease, changes.empty() ? 0 : 1);
    const std::string removals = std::to_string(changes.size() - written.size());
    Words words = {"EVAL", kPutScript, "1", hash, kLeaseField, before, after, removals};
    for (const auto& [key, record] : changes) {
      words.emplace_back(key);
      if (record) words.emplace_back(*record);
    }
    const Reply held = PODIUM_TRY(Call(words, IsTextOrNil));
    return CheckLease(space, held.get(), after);
  }

  Result<std::vector<std::string>> Keys(const std::string& space) override {
    const std::string hash = HashOf(space);
    const Reply before = PODIUM_TRY(ReadLease(space));
    PODIUM_TRY(CheckLease(space, before.get()));
    const long long count = PODIUM_TRY(Call({"HLEN", hash}, IsInteger))->integer;
    std::vector<std::string> keys;
    std::string cursor = "0";
    do {
      const Reply page = PODIUM_TRY(Call({"HSCAN", hash, cursor, "COUNT", "1000"}, IsPage));
      cursor = TextOf(page->element[0]);
      const auto fields = ItemsOf(page->element[1]);
      for (size_t i = 0; i < fields.size(); i += 2) keys.push_back(TextOf(fields[i]));
    } while (cursor != "0");
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());

    const Reply after = PODIUM_TRY(ReadLease(space));
    PODIUM_TRY(CheckLease(space, after.get()));
    const bool was_still = TextOf(before.get()) == TextOf(after.get());
    if ((was_still && std::ssize(keys) != count) || std::erase(keys, kLeaseField) == 0) {
      return std::unexpected(Failure(Format("it listed only some keys of `{}`", space)));
    }
    return keys;
  }

  Result<std::vector<std::string>> Spaces() override {
    const Reply reply = PODIUM_TRY(Call({"SMEMBERS", index_}, IsTexts));
    return ItemsOf(reply.get()) | std::views::transform(TextOf) | std::ranges::to<std::vector>();
  }

  Result<void> Drop(const std::string& space) override {
    const Reply lease = PODIUM_TRY(ReadLease(space));
    if (const Result<void> known = CheckLease(space, lease.get());
        !known && known.error().code != Code::kNotFound) {
      return known;
    }
    // In one step, since no later sync would find a hash that has left the index.
    PODIUM_TRY(Call({"EVAL", kDropScript, "2", HashOf(space), index_, space}, IsInteger));
    return {};
  }

 private:
  enum class Purpose { kServing, kSyncing };

  [[nodiscard]] std::string HashOf(const std::string& space) const {
    return address_.prefix + ":space:" + space;
  }

  [[nodiscard]] Error Failure(std::string_view cause) const {
    return {Code::kIo, Format("Redis at {}: {}", address_.Name(), cause),
            "check that it is running, and `online` in podium.yaml"};
  }

  Result<Reply> ReadLease(const std::string& space) {
    return Call({"HGET", HashOf(space), kLeaseField}, IsTextOrNil);
  }

  Result<Reply> Call(const Words& words, const ReplyTest& fits,
                     Purpose purpose = Purpose::kSyncing) {
    const Micros timeout = purpose == Purpose::kServing ? address_.read_timeout : kWriteTimeout;
    const Micros deadline = http::SteadyClock() + timeout;
    std::unique_ptr<Connection> connection = PODIUM_TRY(TakeIdleConnection());
    Result<Reply> reply = [&]() -> Result<Reply> {
      if (connection == nullptr || connection->IsClosed()) {
        connection = PODIUM_TRY(Connection::Open(address_, timeout));
      }
      Reply answer = PODIUM_TRY(connection->Call(words, deadline - http::SteadyClock()));
      if (fits(answer.get())) return answer;
      return Fail(Code::kIo, Format("its answer does not fit {}", words.front()));
    }();
    const std::scoped_lock lock(mutex_);
    if (reply) {
      backoff_until_ = 0;
      epoch_ = connection->epoch();
      idle_.push_back(std::move(connection));
      return reply;
    }
    reply.error() = Failure(reply.error().message);
    // A full Redis refuses writes, and still answers reads.
    if (purpose == Purpose::kServing) {
      failure_ = reply.error();
      backoff_until_ = http::SteadyClock() + kBackoff;
    }
    return reply;
  }

  /// Null if there is none.
  Result<std::unique_ptr<Connection>> TakeIdleConnection() {
    const std::scoped_lock lock(mutex_);
    if (backoff_until_ != 0) {
      if (http::SteadyClock() < backoff_until_) return std::unexpected(failure_);
      backoff_until_ = http::SteadyClock() + address_.read_timeout;
    }
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  Address address_;
  std::string index_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  Micros backoff_until_ = 0;
  Error failure_{};
  std::atomic<int64_t> epoch_ = 0;
};

Result<std::unique_ptr<serving::Store>> Open(const std::string& url,
                                             const std::string& environment) {
  Address address = PODIUM_TRY(ParseAddress(url));
  if (!environment.empty()) address.prefix += ":env:" + environment;
  return std::make_unique<RedisStore>(std::move(address));
}

}  // namespace

void Register() {
  for (const char* scheme : {"redis", "rediss"}) {
    serving::StoreBackends().Add(scheme, Open);
    project::OnlineSchemes().Add(scheme, Format("{}://localhost:6379", scheme));
  }
}

}  // namespace podium::redis
