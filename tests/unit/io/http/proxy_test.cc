#include "io/http/proxy.h"

#include <gtest/gtest.h>

namespace podium::http {
namespace {

Request From(std::string peer, Pairs headers) {
  return {.headers = std::move(headers), .peer = std::move(peer)};
}

std::string UrlFor(std::string peer, Pairs headers) {
  const PublicAddress address = PublicAddressOf(From(std::move(peer), std::move(headers)));
  return (address.is_https ? "https://" : "http://") + address.host;
}

TEST(ClientAddress, IsThePeersWithNoProxy) {
  EXPECT_EQ(ClientAddress(From("127.0.0.1", {{"host", "localhost:8080"}})), "127.0.0.1");
  EXPECT_EQ(ClientAddress(From("192.0.2.7", {{"host", "shop.example"}})), "192.0.2.7");
}

TEST(ClientAddress, IsWhatAProxyTells) {
  const auto told = [](const char* name, const char* value) {
    return ClientAddress(From("10.0.0.1", {{name, value}}));
  };
  EXPECT_EQ(told("x-forwarded-for", "192.0.2.7, 10.0.0.2"), "192.0.2.7");
  EXPECT_EQ(told("x-forwarded-for", "192.0.2.7:5000"), "192.0.2.7");
  EXPECT_EQ(told("x-forwarded-for", "2001:db8::1"), "2001:db8::1");
  EXPECT_EQ(told("x-real-ip", "192.0.2.7"), "192.0.2.7");
  // The examples of RFC 7239, section 4.
  EXPECT_EQ(told("forwarded", R"(For="[2001:db8:cafe::17]:4711")"), "2001:db8:cafe::17");
  EXPECT_EQ(told("forwarded", "for=192.0.2.60;proto=http;by=203.0.113.43"), "192.0.2.60");
  EXPECT_EQ(told("forwarded", "for=192.0.2.43, for=198.51.100.17"), "192.0.2.43");
  EXPECT_EQ(told("forwarded", R"(for="_gazonk")"), "");
}

TEST(ClientAddress, IsNeverTheProxys) {
  EXPECT_EQ(ClientAddress(From("127.0.0.1", {{"host", "shop.example"}})), "");
  EXPECT_EQ(ClientAddress(From("10.0.0.1", {{"via", "1.1 gateway"}})), "");
  EXPECT_EQ(ClientAddress({.peer = "127.0.0.1", .is_http_1_0 = true}), "");
}

TEST(PublicAddress, IsPlainOnlyWhereThatIsKnown) {
  const Pairs::value_type name = {"host", "shop.example"};
  EXPECT_EQ(UrlFor("::1", {{"host", "localhost:80"}, {"origin", "https://a.example"}}),
            "http://localhost:80");
  EXPECT_EQ(UrlFor("192.0.2.7", {name}), "http://shop.example");
  EXPECT_EQ(UrlFor("127.0.0.1", {name, {"x-forwarded-proto", "http"}}), "http://shop.example");

  EXPECT_EQ(UrlFor("127.0.0.1", {name}), "https://shop.example");
  EXPECT_EQ(UrlFor("10.0.0.1", {name, {"origin", "https://a.example"}}), "https://shop.example");
  EXPECT_EQ(UrlFor("10.0.0.1", {name, {"x-forwarded-proto", "https, http"}}),
            "https://shop.example");
  EXPECT_EQ(UrlFor("10.0.0.1", {name, {"forwarded", R"(proto=https;host="b.example:8443")"}}),
            "https://b.example:8443");
}

}  // namespace
}  // namespace podium::http
