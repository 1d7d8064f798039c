#include "backends/redis/redis_store.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <mutex>

#include "backends/redis/redis_connection.h"
#include "base/stored_format.h"
#include "base/text.h"
#include "io/http/metrics.h"

namespace podium::serving {
namespace {

using Words = std::vector<std::string_view>;

/// Not UTF-8, so no id is spelled like it.
constexpr std::string_view kClaimField = "\xff\xff";

constexpr Micros kWriteTimeout = 5 * kSecond;

/// After a failure, calls fail at once for this long, and then one tries again.
constexpr Micros kRest = kSecond / 2;

/// Of a space's records, as online/layout.h and features/summary lay them out. A claim that names
/// no format is of the first, whose links have no times.
constexpr int kFormat = 2;
constexpr std::string_view kFormatLabel = " format=";

// These two scripts take the claim's field, then the claim as "VERSION WRITER format=N writes=N".
// Each gives the claim that the hash holds afterwards, which is nil if there is no hash.

/// Then the space's name, and whether the claim overrides.
constexpr std::string_view kStakeScript = R"(
local held = redis.call('HGET', KEYS[1], ARGV[1])
local function format(claim) return tonumber(claim:match(' format=(%d+)') or 1) end
local function version(claim) return tonumber(claim:match('%d+')) end
if held and format(held) > format(ARGV[2]) then return held end
if held and version(held) > version(ARGV[2]) and ARGV[4] ~= 'yes' then return held end
local is_new = ARGV[2]:match(' writes=0$')
if not is_new and (held or ''):match(' .*') ~= ARGV[2]:match(' .*') then return held end
redis.call('SADD', KEYS[2], ARGV[3])
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return ARGV[2])";

/// Then the claim after the write, how many keys to remove, those keys, and pairs of key and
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

std::string Spell(const Claim& claim, int further_writes = 0) {
  return Format("{} {}{}{} writes={}", claim.version, claim.writer, kFormatLabel, kFormat,
                claim.writes + further_writes);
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

Result<void> CheckFormat(const std::string& space, std::string_view claim) {
  int64_t format = 1;
  if (const size_t label = claim.find(kFormatLabel); label != std::string_view::npos) {
    std::from_chars(claim.begin() + label + kFormatLabel.size(), claim.end(), format);
  }
  const Result<void> known = CheckStoredFormat(format, kFormat);
  return known ? known : Within(Format("cannot use `{}` in Redis", space), known.error());
}

/// Whether `held` is a claim that this version can use, and is `wanted` unless that is empty.
Result<void> CheckClaim(const std::string& space, const redisReply* held,
                        std::string_view wanted = {}) {
  if (!IsText(held)) return NoSuchSpace(space);
  const std::string_view claim(held->str, held->len);
  PODIUM_TRY(CheckFormat(space, claim));
  if (!wanted.empty() && claim != wanted) return Outclaimed(space);
  return {};
}

class RedisStore : public Store {
 public:
  explicit RedisStore(RedisAddress address)
      : address_(std::move(address)), index_(address_.prefix + ":spaces") {}

  Result<std::vector<Record>> Get(const std::string& space,
                                  std::span<const std::string_view> keys) override {
    return Read(space, keys, {}, Purpose::kServing);
  }

  Result<std::vector<Record>> GetClaimed(const std::string& space, const Claim& claim,
                                         std::span<const std::string_view> keys) override {
    return Read(space, keys, Spell(claim), Purpose::kSyncing);
  }

  Result<void> Stake(const std::string& space, const Claim& claim) override {
    const std::string spelled = Spell(claim);
    const RedisReply held =
        PODIUM_TRY(Call({"EVAL", kStakeScript, "2", HashOf(space), index_, kClaimField, spelled,
                         space, claim.overrides ? "yes" : "no"},
                        IsTextOrNil));
    return CheckClaim(space, held.get(), spelled);
  }

  Result<void> Put(const std::string& space, const Claim& claim,
                   std::vector<Change> changes) override {
    const auto written =
        std::ranges::partition(changes, [](const Change& change) { return !change.record; });
    const std::string hash = HashOf(space);
    const std::string before = Spell(claim);
    const std::string after = Spell(claim, changes.empty() ? 0 : 1);
    const std::string removals = std::to_string(changes.size() - written.size());
    Words words = {"EVAL", kPutScript, "1", hash, kClaimField, before, after, removals};
    for (const auto& [key, record] : changes) {
      words.emplace_back(key);
      if (record) words.emplace_back(*record);
    }
    const RedisReply held = PODIUM_TRY(Call(words, IsTextOrNil));
    return CheckClaim(space, held.get(), after);
  }

  Result<std::vector<std::string>> Keys(const std::string& space) override {
    const std::string hash = HashOf(space);
    const RedisReply before = PODIUM_TRY(ReadClaim(space));
    PODIUM_TRY(CheckClaim(space, before.get()));
    const long long count = PODIUM_TRY(Call({"HLEN", hash}, IsInteger))->integer;
    std::vector<std::string> keys;
    std::string cursor = "0";
    do {
      const RedisReply page = PODIUM_TRY(Call({"HSCAN", hash, cursor, "COUNT", "1000"}, IsPage));
      cursor = TextOf(page->element[0]);
      const auto fields = ItemsOf(page->element[1]);
      for (size_t i = 0; i < fields.size(); i += 2) keys.push_back(TextOf(fields[i]));
    } while (cursor != "0");
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());

    const RedisReply after = PODIUM_TRY(ReadClaim(space));
    PODIUM_TRY(CheckClaim(space, after.get()));
    const bool was_still = TextOf(before.get()) == TextOf(after.get());
    if ((was_still && std::ssize(keys) != count) || std::erase(keys, kClaimField) == 0) {
      return std::unexpected(Failure(Format("it listed only some keys of `{}`", space)));
    }
    return keys;
  }

  Result<std::vector<std::string>> Spaces() override {
    const RedisReply reply = PODIUM_TRY(Call({"SMEMBERS", index_}, IsTexts));
    std::vector<std::string> names;
    names.reserve(reply->elements);
    for (const redisReply* item : ItemsOf(reply.get())) names.push_back(TextOf(item));
    return names;
  }

  Result<void> Drop(const std::string& space) override {
    const RedisReply claim = PODIUM_TRY(ReadClaim(space));
    if (IsText(claim.get())) PODIUM_TRY(CheckClaim(space, claim.get()));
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

  Result<RedisReply> ReadClaim(const std::string& space) {
    return Call({"HGET", HashOf(space), kClaimField}, IsTextOrNil);
  }

  Result<std::vector<Record>> Read(const std::string& space, std::span<const std::string_view> keys,
                                   std::string_view claim, Purpose purpose) {
    const std::string hash = HashOf(space);
    Words words = {"HMGET", hash, kClaimField};
    words.insert(words.end(), keys.begin(), keys.end());
    const auto has_each = [&](const redisReply* reply) {
      return reply->elements == keys.size() + 1 && std::ranges::all_of(ItemsOf(reply), IsTextOrNil);
    };
    const RedisReply reply = PODIUM_TRY(Call(words, has_each, purpose));
    PODIUM_TRY(CheckClaim(space, reply->element[0], claim));
    std::vector<Record> records;
    records.reserve(keys.size());
    for (const redisReply* item : ItemsOf(reply.get()).subspan(1)) {
      records.push_back(IsText(item) ? std::make_shared<const std::string>(TextOf(item)) : nullptr);
    }
    return records;
  }

  Result<RedisReply> Call(const Words& words, const ReplyTest& fits,
                          Purpose purpose = Purpose::kSyncing) {
    const Micros timeout = purpose == Purpose::kServing ? address_.read_timeout : kWriteTimeout;
    const Micros deadline = http::SteadyClock() + timeout;
    std::unique_ptr<RedisConnection> connection = PODIUM_TRY(TakeIdleConnection());
    Result<RedisReply> reply = [&]() -> Result<RedisReply> {
      if (connection == nullptr || connection->IsClosed()) {
        connection = PODIUM_TRY(RedisConnection::Open(address_, timeout));
      }
      RedisReply answer = PODIUM_TRY(connection->Call(words, deadline - http::SteadyClock()));
      if (fits(answer.get())) return answer;
      return Fail(Code::kIo, Format("its answer does not fit {}", words.front()));
    }();
    const std::scoped_lock lock(mutex_);
    if (reply) {
      resting_until_ = 0;
      idle_.push_back(std::move(connection));
      return reply;
    }
    reply.error() = Failure(reply.error().message);
    // A full Redis refuses writes, and still answers reads.
    if (purpose == Purpose::kServing) {
      failure_ = reply.error();
      resting_until_ = http::SteadyClock() + kRest;
    }
    return reply;
  }

  /// Null if there is none.
  Result<std::unique_ptr<RedisConnection>> TakeIdleConnection() {
    const std::scoped_lock lock(mutex_);
    if (resting_until_ != 0) {
      if (http::SteadyClock() < resting_until_) return std::unexpected(failure_);
      resting_until_ = http::SteadyClock() + address_.read_timeout;
    }
    if (idle_.empty()) return nullptr;
    std::unique_ptr<RedisConnection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  RedisAddress address_;
  std::string index_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<RedisConnection>> idle_;
  Micros resting_until_ = 0;
  Error failure_{};
};

}  // namespace

std::unique_ptr<Store> MakeRedisStore(RedisAddress address) {
  return std::make_unique<RedisStore>(std::move(address));
}

}  // namespace podium::serving
