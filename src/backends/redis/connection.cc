#include "backends/redis/connection.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <system_error>

#include "base/hash.h"
#include "base/text.h"
#include "io/http/metrics.h"

namespace podium::redis {
namespace {

using http::SteadyClock;

std::unexpected<Error> Broken(std::string cause) { return Fail(Code::kIo, std::move(cause)); }

std::string TlsProblem(const SSL* tls) {
  const long verdict = tls != nullptr ? SSL_get_verify_result(tls) : X509_V_OK;
  const char* reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                            : ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return Format("TLS: {}", reason != nullptr ? reason : "the connection was closed");
}

std::string Encode(std::span<const std::string_view> words) {
  std::string command = "*" + std::to_string(words.size()) + "\r\n";
  for (const std::string_view word : words) {
    command.append("$").append(std::to_string(word.size())).append("\r\n");
    command.append(word).append("\r\n");
  }
  return command;
}

}  // namespace

Result<std::unique_ptr<Connection>> Connection::Open(const Address& address, Micros timeout) {
  const Micros deadline = SteadyClock() + timeout;
  redisContext* context = redisConnectWithTimeout(address.host.c_str(), address.port,
                                                  {timeout / kSecond, timeout % kSecond});
  PODIUM_CHECK(context != nullptr);
  std::unique_ptr<Connection> connection(new Connection(context));
  if (context->err != 0) return Broken(context->errstr);
  fcntl(context->fd, F_SETFL, fcntl(context->fd, F_GETFL) | O_NONBLOCK);
  if (address.uses_tls) PODIUM_TRY(connection->StartTls(address, deadline));

  if (!address.password.empty()) {
    std::vector<std::string_view> login = {"AUTH", address.password};
    if (!address.user.empty()) login.insert(login.begin() + 1, address.user);
    PODIUM_TRY(connection->Configure(login, deadline));
  }
  if (address.database != "0")
    PODIUM_TRY(connection->Configure({"SELECT", address.database}, deadline));
  if (!address.trusts_restarts) PODIUM_TRY(connection->ReadEpoch(deadline));
  return connection;
}

/// A proxy or an ACL may withhold INFO. A Redis replica has its primary's data, whenever it
/// started.
Result<void> Connection::ReadEpoch(Micros deadline) {
  const Result<Reply> reply =
      Call(std::array<std::string_view, 1>{"INFO"}, deadline - SteadyClock());
  if (!reply) {
    const std::string& cause = reply.error().message;
    return cause.starts_with("ERR") || cause.starts_with("NOPERM") ? Result<void>() : Broken(cause);
  }
  if ((*reply)->type != REDIS_REPLY_STRING) return Broken("its answer does not fit INFO");
  const std::string_view info((*reply)->str, (*reply)->len);
  const size_t id = info.find("\nrun_id:");
  if (id == std::string_view::npos || info.contains("\nrole:slave")) return {};
  epoch_ = static_cast<int64_t>(Hash64(info.substr(id, info.find('\r', id) - id)));
  return {};
}

Result<void> Connection::Configure(const std::vector<std::string_view>& words, Micros deadline) {
  const Reply reply = PODIUM_TRY(Call(words, deadline - SteadyClock()));
  if (reply->type == REDIS_REPLY_STATUS) return {};
  return Broken(Format("its answer does not fit {}", words.front()));
}

Connection::~Connection() {
  SSL_free(tls_);
  redisFree(context_);
}

Result<void> Connection::StartTls(const Address& address, Micros deadline) {
  // OpenSSL writes to the socket without MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> settings(SSL_CTX_new(TLS_client_method()),
                                                              SSL_CTX_free);
  SSL_CTX_set_verify(settings.get(), SSL_VERIFY_PEER, nullptr);
  const int loaded = address.ca_file.empty()
                         ? SSL_CTX_set_default_verify_paths(settings.get())
                         : SSL_CTX_load_verify_file(settings.get(), address.ca_file.c_str());
  if (loaded != 1) return Broken(Format("cannot read the certificates in `{}`", address.ca_file));
  tls_ = SSL_new(settings.get());
  if (tls_ == nullptr || SSL_set1_host(tls_, address.host.c_str()) != 1 ||
      SSL_set_tlsext_host_name(tls_, address.host.c_str()) != 1 ||
      SSL_set_fd(tls_, context_->fd) != 1) {
    return Broken(TlsProblem(tls_));
  }
  PODIUM_TRY(Move(POLLIN, deadline, [&] { return SSL_connect(tls_); }));
  return {};
}

template <typename Step>
Result<size_t> Connection::Move(short readiness, Micros deadline, Step step) {
  while (true) {
    const auto moved = step();
    if (moved > 0) return moved;
    if (tls_ != nullptr) {
      const int need = SSL_get_error(tls_, static_cast<int>(moved));
      if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE)
        return Broken(TlsProblem(tls_));
      readiness = need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (moved == 0) {
      return Broken("the connection was closed");
    } else if (errno != EAGAIN && errno != EINTR) {
      return Broken(std::generic_category().message(errno));
    }
    pollfd socket{context_->fd, readiness};
    const Micros left = deadline - SteadyClock();
    if (left <= 0 || poll(&socket, 1, static_cast<int>(left / 1000) + 1) == 0) {
      return Broken("it did not answer in time");
    }
  }
}

Result<Reply> Connection::Call(std::span<const std::string_view> words, Micros timeout) {
  const Micros deadline = SteadyClock() + timeout;
  const std::string command = Encode(words);
  for (size_t sent = 0; sent < command.size();) {
    const char* rest = &command[sent];
    const auto size = static_cast<int>(std::min<size_t>(command.size() - sent, 1 << 20));
    sent += PODIUM_TRY(Move(POLLOUT, deadline, [&]() -> ssize_t {
      return tls_ ? SSL_write(tls_, rest, size) : send(context_->fd, rest, size, MSG_NOSIGNAL);
    }));
  }
  std::array<char, 1 << 15> buffer;
  void* parsed = nullptr;
  while (parsed == nullptr) {
    const size_t size = PODIUM_TRY(Move(POLLIN, deadline, [&]() -> ssize_t {
      return tls_ ? SSL_read(tls_, buffer.data(), buffer.size())
                  : recv(context_->fd, buffer.data(), buffer.size(), 0);
    }));
    if (redisReaderFeed(context_->reader, buffer.data(), size) != REDIS_OK ||
        redisReaderGetReply(context_->reader, &parsed) != REDIS_OK) {
      return Broken("what answered is not Redis");
    }
  }
  Reply reply(static_cast<redisReply*>(parsed), freeReplyObject);
  if (reply->type != REDIS_REPLY_ERROR) return reply;
  // An error can quote the command's words, of which one may be the password.
  const std::string_view message(reply->str, reply->len);
  return Broken(Abbreviate(EscapeInvalidUtf8(message.substr(0, message.find(", with args"))), 200));
}

bool Connection::IsClosed() const {
  pollfd socket{context_->fd, POLLRDHUP};
  return poll(&socket, 1, 0) != 0;
}

}  // namespace podium::redis
