#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/http/message.h"

namespace podium::http {

/// Who may call a route. The server enforces this before it reads a body.
enum class Access {
  kToken,      ///< Whoever has the token or, if the server is open, is on its machine.
  kProbe,      ///< Needs no token.
  kCollector,  ///< Anyone, from any page. The handler checks the write key.
};

/// Decides who gets in.
struct Guard {
  /// Empty for an open server, which listens on loopback alone.
  std::string token;

  /// Whether the request bears the token or, on an open server, shows no sign of a proxy.
  [[nodiscard]] bool Trusts(const Request& request) const;

  /// The refusal, if the request may not call a route of that class.
  [[nodiscard]] std::optional<Response> Check(const Request& request, Access access) const;
};

struct Route {
  std::string method;
  /// `/v1/features/{group}/{id}`. A last `{name...}` takes the rest of the path, slashes included.
  std::string path;
  Access access = Access::kToken;
  /// These four are for OpenAPI, which leaves out a route that has no summary.
  std::string summary;
  std::string description;
  std::string request_schema;        ///< JSON Schema, or empty.
  std::string response_schema;       ///< Likewise, of a success.
  size_t most_body_bytes = 1 << 20;  ///< As sent, and unpacked.
};

/// Sends the response. Any thread may call it, once; dropping it uncalled sends a 500.
using Reply = std::move_only_function<void(Response)>;

/// Handlers are called from several threads at once.
using Handler = std::function<Response(const Request&)>;
using DeferringHandler = std::function<void(const Request&, Reply)>;

/// What a server answers. The first route that matches wins, a slash at the end of a path is
/// ignored, and HEAD falls back on GET.
class Routes {
 public:
  struct Entry {
    Route route;
    Handler handler;
    DeferringHandler deferring_handler;
    bool is_slow = false;
    std::vector<std::string> segments;
  };

  /// Runs on an I/O thread, where other requests wait for it: it must not block for long.
  void Add(Route route, Handler handler);

  /// Runs on a worker thread, so it may wait for a disk or the network.
  void AddSlow(Route route, Handler handler);

  /// Runs on an I/O thread, and may reply later. The request lasts until it does.
  void AddDeferring(Route route, DeferringHandler handler);

  /// Null if there is none. Sets `parameters`.
  [[nodiscard]] const Entry* Match(std::string_view method, std::string_view path,
                                   Pairs& parameters) const;

  /// The routes of a path, whatever their method.
  [[nodiscard]] std::vector<const Entry*> At(std::string_view path) const;

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// An OpenAPI 3.1 document.
  [[nodiscard]] std::string OpenApi(std::string_view title, std::string_view version) const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace podium::http
