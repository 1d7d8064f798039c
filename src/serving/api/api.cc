#include "serving/api/api.h"

#include "base/text.h"
#include "project/yaml/fields.h"

namespace podium::serving {
namespace {

/// A library that throws on one request must not end the server.
Triage Guarded(const std::function<Triage()>& answer) {
  try {
    return answer();
  } catch (const std::exception& problem) {
    return http::Response::Error(500, "internal", problem.what());
  }
}

}  // namespace

void AddTriaged(http::Routes& routes, const Api& api, http::Route route,
                Triage (*answer)(const Api&, const http::Request&, bool)) {
  routes.AddDeferring(
      std::move(route), [api, answer](const http::Request& request, http::Reply reply) {
        Triage first = Guarded([&] { return answer(api, request, false); });
        if (auto* response = std::get_if<http::Response>(&first))
          return reply(std::move(*response));
        api.lanes.Post(
            std::get<std::string>(first),
            [api, answer, &request, later = std::move(reply)](bool is_refused) mutable {
              if (is_refused) {
                return later(http::Response::Error(
                    503, "overloaded", "too many such requests are waiting; try again shortly"));
              }
              later(std::get<http::Response>(Guarded([&] { return answer(api, request, true); })));
            });
      });
}

std::string Describe(const Error& error) {
  return error.hint.empty() ? error.message : error.message + "; " + error.hint;
}

http::Response Unavailable(const Error& cause) {
  return http::Response::Error(503, "unavailable", Describe(cause));
}

http::Response NotWarm() {
  return http::Response::Error(503, "not_ready",
                               "the online store is being filled; wait for /readyz");
}

std::string NoSuchAmong(std::string_view kind, std::string_view name,
                        const std::vector<std::string>& known) {
  const std::string shown = Abbreviate(EscapeInvalidUtf8(name), 80);
  return Format(
      "there is no {} `{}`; {}", kind, shown,
      known.empty() ? "podium.yaml defines none" : project::Suggest(shown, known, "there are"));
}

}  // namespace podium::serving
