#include "base/text.h"
#include "io/http/proxy.h"
#include "io/http/routes.h"

namespace podium::http {
namespace {

bool IsForeign(const Request& request) {
  const std::string_view host = request.Header("host");
  const std::string_view origin = request.Header("origin");
  return (!host.empty() && !NamesLoopback(host)) ||
         (!origin.empty() && !EqualsIgnoringCase(origin, Format("http://{}", host)));
}

bool BearsToken(const Request& request, const std::string& token) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view given = request.Header("authorization");
  return EqualsIgnoringCase(given.substr(0, kScheme.size()), kScheme) &&
         SecretsMatch(Trim(given.substr(kScheme.size())), token);
}

}  // namespace

bool Guard::Trusts(const Request& request) const {
  return token.empty() ? !HasSignOfProxy(request) : BearsToken(request, token);
}

std::optional<Response> Guard::Check(const Request& request, Access access) const {
  if (access == Access::kCollector) return {};
  const bool is_admitted = access == Access::kProbe || Trusts(request);
  if (token.empty()) {
    if (is_admitted && !IsForeign(request)) return {};
    return Response::Error(403, "foreign_origin",
                           "an open server answers no proxy, no HTTP/1.0 and no other Host or "
                           "Origin; to serve others, start it without --open");
  }
  if (is_admitted) return {};
  Response refusal = Response::Error(
      401, "unauthorized", "send `Authorization: Bearer TOKEN`; `podium token` prints the token");
  refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
  return refusal;
}

}  // namespace podium::http
