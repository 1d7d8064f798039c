#include "io/http/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace podium::http {
namespace {

bool IsAddress(int family, const std::string& text) {
  in6_addr address{};
  return inet_pton(family, text.c_str(), &address) == 1;
}

/// `1.2.3.4:80` gives `1.2.3.4`, and `[::1]:80` gives `::1`.
std::string WithoutPort(std::string_view authority) {
  if (authority.starts_with('[')) return std::string(authority.substr(1, authority.find(']') - 1));
  const bool has_port = std::ranges::count(authority, ':') == 1;
  return std::string(has_port ? authority.substr(0, authority.find(':')) : authority);
}

/// Each proxy adds to the end of a list, so its first item is about the client.
std::string_view FirstOf(std::string_view list) { return Trim(list.substr(0, list.find(','))); }

/// `X-Forwarded-NAME`, or else that parameter of RFC 7239's `Forwarded`.
std::string Forwarded(const Request& request, const std::string& name) {
  const std::string_view usual = FirstOf(request.Header("x-forwarded-" + name));
  if (!usual.empty()) return std::string(usual);
  for (const std::string& part : Split(FirstOf(request.Header("forwarded")), ";")) {
    const std::string parameter = ToLower(Trim(part));
    if (parameter.starts_with(name + "=")) {
      return ReplaceAll(parameter.substr(name.size() + 1), "\"", "");
    }
  }
  return "";
}

/// A proxy on this machine may leave no sign but the public name that it passes on.
bool SeemsProxied(const Request& request) {
  const std::string_view host = request.Header("host");
  return HasSignOfProxy(request) ||
         (NamesLoopback(request.peer) && !host.empty() && !NamesLoopback(host));
}

}  // namespace

bool NamesLoopback(std::string_view authority) {
  const std::string host = ToLower(WithoutPort(authority));
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && IsAddress(AF_INET, host));
}

bool HasSignOfProxy(const Request& request) {
  constexpr auto kNames = std::to_array<std::string_view>({"forwarded", "via", "x-real-ip"});
  return request.is_http_1_0 || std::ranges::any_of(request.headers, [&](const auto& header) {
           return header.first.starts_with("x-forwarded-") ||
                  std::ranges::contains(kNames, header.first);
         });
}

std::string ClientAddress(const Request& request) {
  if (!SeemsProxied(request)) return request.peer;
  const std::string told = Forwarded(request, "for");
  const std::string address = WithoutPort(told.empty() ? request.Header("x-real-ip") : told);
  return IsAddress(AF_INET, address) || IsAddress(AF_INET6, address) ? address : "";
}

PublicAddress PublicAddressOf(const Request& request) {
  std::string host = Forwarded(request, "host");
  if (host.empty()) host = request.Header("host");
  const std::string protocol = Forwarded(request, "proto");
  if (!protocol.empty()) return {EqualsIgnoringCase(protocol, "https"), host};
  // A wrong guess of `https` fails, where one of `http` would send events in the clear. And a page
  // that came over TLS can have reached another machine in no other way.
  const bool is_secure_page = request.Header("origin").starts_with("https://");
  return {!NamesLoopback(host) && (SeemsProxied(request) || is_secure_page), host};
}

}  // namespace podium::http
