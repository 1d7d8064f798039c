#pragma once

#include <hiredis/hiredis.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "backends/redis/address.h"

struct ssl_st;

namespace podium::redis {

using Reply = std::unique_ptr<redisReply, void (*)(void*)>;

/// One thread at a time. Every error is kIo, and leaves the connection useless.
/// hiredis speaks the protocol. Its TLS library is not packaged, so the bytes are moved here.
class Connection {
 public:
  /// Connects, logs in and selects the database.
  static Result<std::unique_ptr<Connection>> Open(const Address& address, Micros timeout);

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  [[nodiscard]] Result<Reply> Call(std::span<const std::string_view> words, Micros timeout);

  /// Of the server's process, as `Store::epoch` has it.
  [[nodiscard]] int64_t epoch() const { return epoch_; }

  /// Whether the server has hung up, as it does when it restarts or finds a client idle.
  [[nodiscard]] bool IsClosed() const;

 private:
  explicit Connection(redisContext* context) : context_(context) {}

  Result<void> StartTls(const Address& address, Micros deadline);

  Result<void> ReadEpoch(Micros deadline);

  /// Sends a command that Redis confirms with OK.
  Result<void> Configure(const std::vector<std::string_view>& words, Micros deadline);

  /// Repeats one read, write or handshake until it has moved something, and counts the bytes.
  template <typename Step>
  Result<size_t> Move(short readiness, Micros deadline, Step step);

  redisContext* context_;
  ssl_st* tls_ = nullptr;
  int64_t epoch_ = 0;
};

}  // namespace podium::redis
