#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "io/http/routes.h"

namespace podium::http {

struct Limits {
  size_t connections = 2048;
  size_t header_bytes = 64 << 10;
  size_t held_bytes = 128 << 20;  ///< Of all bodies that are being read or answered.
  size_t slow_requests = 64;      ///< That wait for a worker.
  Micros header_time = 10 * kSecond;
  Micros transfer_time = 30 * kSecond;  ///< For a body, in either direction.
  Micros idle_time = 75 * kSecond;      ///< Between requests.
  Micros drain_time = 10 * kSecond;     ///< For requests to end once the server stops.
};

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 0;       ///< 0 picks a free one.
  std::string token;  ///< Empty for an open server, which only loopback allows.
  Limits limits;
};

/// Whether only this machine can reach a server that listens on `host`.
bool IsLoopback(const std::string& host);

/// An HTTP/1.1 server. Every `Reply` must have been called or dropped before it is destroyed.
class Server {
 public:
  /// Takes the port. Connections wait until `Start`.
  static Result<std::unique_ptr<Server>> Listen(const ServerOptions& options);
  virtual ~Server() = default;

  /// `http://127.0.0.1:8080`.
  [[nodiscard]] virtual std::string Url() const = 0;
  [[nodiscard]] virtual int port() const = 0;

  /// Answers on threads of its own.
  virtual void Start(Routes routes) = 0;

  /// Takes no more connections, and waits for the requests that have begun.
  virtual void Stop() = 0;

  /// Thread-safe, once it has started.
  virtual void AppendMetrics(std::string& out) const = 0;
};

}  // namespace podium::http
