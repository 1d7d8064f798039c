#include "serving/api/api.h"

#include "base/text.h"
#include "project/yaml/fields.h"

namespace podium::serving {

void AddQueuedRoute(http::Routes& routes, const Api& api, http::Route route,
                    const Answerer& answer) {
  const auto attempt = [api, answer](const http::Request& request,
                                     bool may_be_slow) -> ResponseOrQueue {
    const std::shared_ptr<const Directory> directory = api.directory();
    if (directory == nullptr) return NotWarm();
    Result<ResponseOrQueue> made = CatchExceptions([&] {
      return Result<ResponseOrQueue>(answer(*directory, request, api.clock, may_be_slow));
    });
    return made ? *std::move(made) : http::Response::Error(500, "internal", made.error().message);
  };
  const auto handle = [attempt, &queues = api.queues](const http::Request& request,
                                                      http::Reply reply) {
    ResponseOrQueue first = attempt(request, false);
    if (auto* response = std::get_if<http::Response>(&first)) return reply(std::move(*response));
    queues.Post(std::get<std::string>(first),
                [attempt, &request, later = std::move(reply)](bool is_refused) mutable {
                  if (!is_refused) return later(std::get<http::Response>(attempt(request, true)));
                  later(http::Response::Error(
                      503, "overloaded", "too many such requests are waiting; try again shortly"));
                });
  };
  routes.AddDeferring(std::move(route), handle);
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
