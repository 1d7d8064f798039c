#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "io/http/dispatcher.h"
#include "io/http/wire.h"

namespace podium::http {

/// The requests and responses of one connection, one at a time. It knows no socket: each call says
/// what the socket should do next. One thread at a time.
class Conversation {
 public:
  enum class Step {
    kRead,    ///< Into `Room`, then call `Received`.
    kWrite,   ///< `output`, then call `Sent`.
    kWait,    ///< For the reply, then call `Respond`.
    kLinger,  ///< Discard input until the client hangs up: closing on it would lose the response.
    kClose,
  };

  Conversation(Dispatcher& dispatcher, const Limits& limits, std::string peer,
               std::function<Reply()> defer);
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;
  ~Conversation();

  [[nodiscard]] std::span<char> Room();
  [[nodiscard]] Step Received(size_t bytes);
  [[nodiscard]] Step Respond(Response response);
  [[nodiscard]] const std::string& output() const { return output_; }
  [[nodiscard]] Step Sent();

  /// Makes the next response the last.
  void WindUp() { keep_alive_ = false; }

  /// Whether it waits for a request of which nothing has come.
  [[nodiscard]] bool is_idle() const { return !parser_ && output_.empty() && !is_over_; }

  /// By `SteadyClock`, when the client has taken too long.
  [[nodiscard]] Micros deadline() const { return deadline_; }

 private:
  Step Advance();
  std::optional<Step> AfterHeaders();

  Dispatcher& dispatcher_;
  const Limits& limits_;
  std::string peer_;
  std::function<Reply()> defer_;

  std::string input_;  ///< The bytes from `begin_` to `end_` are not yet parsed.
  size_t begin_ = 0;
  size_t end_ = 0;
  Exchange exchange_;
  std::optional<RequestParser> parser_;
  std::string output_;
  bool keep_alive_ = true;
  bool is_over_ = false;
  bool has_unread_input_ = false;
  Micros deadline_;
};

}  // namespace podium::http
