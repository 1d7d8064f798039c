#include "io/http/server.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <future>

#include "base/text.h"
#include "io/http/routes.h"
#include "support/expect.h"

namespace podium::http {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class Client {
 public:
  explicit Client(const Server& server) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{AF_INET, htons(server.port()), {htonl(INADDR_LOOPBACK)}};
    const timeval patience{.tv_sec = 30};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  ~Client() { close(socket_); }

  void Send(std::string_view bytes) const {
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  /// Until what has come ends with `ending`, or the server hangs up.
  [[nodiscard]] std::string Read(std::string_view ending = "\1") const {
    std::string text;
    std::array<char, 4096> block;
    while (!text.ends_with(ending)) {
      const ssize_t count = recv(socket_, block.data(), block.size(), 0);
      EXPECT_FALSE(count < 0 && errno == EAGAIN) << "timed out after: " << text;
      if (count <= 0) break;
      text.append(block.data(), count);
    }
    return text;
  }

 private:
  int socket_;
};

std::string Message(std::string_view line, std::string_view body = "",
                    std::string_view headers = "") {
  return Format("{} HTTP/1.1\r\nHost: localhost\r\n{}Content-Length: {}\r\n\r\n{}", line, headers,
                body.size(), body);
}

std::string Packed(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return packed.substr(0, size);
}

class Http : public ::testing::Test {
 protected:
  void Start(const Limits& limits = {}) {
    Routes routes;
    const Handler echo = [](const Request& request) {
      return Response{.body = Format("<{}|{}|{}>", request.Parameter("id"),
                                     request.Query("q").value_or(""), request.body)};
    };
    routes.Add({.method = "GET", .path = "/items/{id}"}, echo);
    routes.AddSlow({.method = "GET", .path = "/files/{id...}"}, echo);
    routes.Add(
        {.method = "POST", .path = "/in", .access = Access::kCollector, .most_body_bytes = 100'000},
        echo);
    routes.AddDeferring({.method = "POST", .path = "/later"}, [this](const Request&, Reply reply) {
      deferred.set_value(std::move(reply));
    });
    server = testing::Must(Server::Listen({.limits = limits}));
    server->Start(std::move(routes));
  }

  std::string Ask(std::string_view line, std::string_view body = "",
                  const std::string& headers = "") {
    const Client client(*server);
    client.Send(Message(line, body, headers + "Connection: close\r\n"));
    return client.Read();
  }

  std::promise<Reply> deferred;
  std::unique_ptr<Server> server;
};

TEST_F(Http, RoutesByMethodAndPath) {
  Start();
  EXPECT_THAT(Ask("GET /items/a%2Fb%20c%?q=x+y%21"), EndsWith("<a/b c%|x y!|>"));
  EXPECT_THAT(Ask("GET /items/1/"), EndsWith("<1||>"));
  EXPECT_THAT(Ask("GET /files/a/b"), EndsWith("<a/b||>"));
  EXPECT_THAT(Ask("HEAD /items/1"),
              AllOf(HasSubstr("Content-Length: 5\r\n"), EndsWith("\r\n\r\n")));
  EXPECT_THAT(Ask("GET /items/1/2"), StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(Ask("GET /items/"), StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(Ask("PUT /items/1"), AllOf(StartsWith("HTTP/1.1 405"), HasSubstr("Allow: GET")));
  EXPECT_THAT(Ask("not http at all"), StartsWith("HTTP/1.1 400"));
}

TEST_F(Http, ReadsPipelinedChunkedAndTrickledRequests) {
  Start();
  const Client client(*server);
  client.Send(Message("GET /items/1") + Message("GET /files/2") + Message("POST /in", "3"));
  EXPECT_THAT(client.Read("<||3>"), ::testing::ContainsRegex("<1.*<2.*3>"));
  for (const char byte : std::string("POST /in HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                                     "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n")) {
    client.Send({&byte, 1});
  }
  EXPECT_THAT(client.Read(">"), EndsWith("<||abc>"));
  client.Send("POST /in HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_THAT(client.Read("\r\n\r\n"), StartsWith("HTTP/1.1 100"));
  client.Send("ok");
  EXPECT_THAT(client.Read(">"), EndsWith("<||ok>"));
}

TEST_F(Http, LimitsBodiesBeforeAndAfterUnpacking) {
  Start();
  const std::string most(100'000, 'x');
  const std::string packed = "Content-Encoding: deflate\r\n";
  EXPECT_THAT(Ask("POST /in", most), EndsWith(most + ">"));
  EXPECT_THAT(Ask("POST /in", most + "x"), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(Ask("POST /in", Packed(most), packed), EndsWith(most + ">"));
  EXPECT_THAT(Ask("POST /in", Packed(most + "x"), packed), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(Ask("POST /in", Packed(most).substr(0, 20), packed), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(Ask("POST /in", "x", "Content-Encoding: br\r\n"), StartsWith("HTTP/1.1 415"));
  EXPECT_THAT(Ask("GET /items/" + std::string(60'000, 'x')), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(Ask("GET /items/" + most), StartsWith("HTTP/1.1 431"));
  const Client client(*server);
  client.Send(
      Format("POST /in HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n30000\r\n{0}{0}", most));
  EXPECT_THAT(client.Read(), StartsWith("HTTP/1.1 413"));
}

TEST_F(Http, RefusesLargeBodiesWhileOthersFillItsMemory) {
  Start({.held_bytes = 80'000});
  const std::string body(50'000, 'x');
  const Client holder(*server);
  holder.Send(Message("POST /later", body));
  Reply reply = deferred.get_future().get();
  EXPECT_THAT(Ask("POST /in", body),
              AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("Retry-After: 1")));
  EXPECT_THAT(Ask("POST /in", "small"), StartsWith("HTTP/1.1 200"));
  reply = nullptr;
  EXPECT_THAT(holder.Read("}"), StartsWith("HTTP/1.1 500"));
  EXPECT_THAT(Ask("POST /in", body), StartsWith("HTTP/1.1 200"));
}

TEST_F(Http, HangsUpOnSlowClients) {
  Start({.header_time = 50'000, .transfer_time = 50'000, .idle_time = 50'000});
  for (const char* start :
       {"", "GET /items/1 HT", "POST /in HTTP/1.1\r\nContent-Length: 9\r\n\r\nab"}) {
    const Client client(*server);
    client.Send(start);
    EXPECT_EQ(client.Read(), "");
  }
}

TEST_F(Http, TellsConnectionsPastTheLimitToRetry) {
  Start({.connections = 1});
  const Client first(*server);
  first.Send(Message("GET /items/1"));
  EXPECT_THAT(first.Read(">"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(Ask("GET /items/2"), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("Retry-After")));
}

TEST_F(Http, TellsRequestsThatFindTheWorkersQueueFullToRetry) {
  Start({.slow_requests = 0});
  EXPECT_THAT(Ask("GET /files/a"), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("Retry-After")));
  EXPECT_THAT(Ask("GET /items/1"), StartsWith("HTTP/1.1 200"));
}

TEST_F(Http, StoppingAnswersTheRequestsThatHaveBegun) {
  Start();
  const Client idle(*server);
  const Client busy(*server);
  busy.Send(Message("POST /later"));
  Reply reply = deferred.get_future().get();
  const std::jthread stopping([&] { server->Stop(); });
  EXPECT_EQ(idle.Read(), "");
  reply({.body = "done"});
  EXPECT_THAT(busy.Read(), EndsWith("done"));
}

TEST_F(Http, ForeignPagesReachOnlyTheCollector) {
  Start();
  const std::string foreign = "Origin: https://shop.example\r\n";
  EXPECT_THAT(Ask("GET /items/1", "", foreign),
              AllOf(StartsWith("HTTP/1.1 403"), Not(HasSubstr("Access-Control"))));
  EXPECT_THAT(Ask("OPTIONS /items/1", "", foreign), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(Ask("GET /items/1", "", "Origin: http://localhost\r\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(Ask("POST /in", "", foreign), HasSubstr("Access-Control-Allow-Origin: *"));
  EXPECT_THAT(Ask("OPTIONS /in", "", foreign + "Access-Control-Request-Headers: authorization\r\n"),
              AllOf(StartsWith("HTTP/1.1 204"), HasSubstr("Allow-Headers: authorization")));
}

int StatusFor(const Guard& guard, Access access, Pairs headers) {
  return guard.Check({.headers = std::move(headers)}, access).value_or(Response()).status;
}

TEST(Guard, KnowsLoopbackByItsNames) {
  for (const char* host : {"127.0.0.1:80", "LOCALHOST", "[::1]:8080", "127.0.0.2"}) {
    EXPECT_EQ(StatusFor({}, Access::kToken, {{"host", host}}), 200) << host;
  }
  for (const char* host : {"shop.example", "127.0.0.1.shop.example", "localhost.example:80"}) {
    EXPECT_EQ(StatusFor({}, Access::kProbe, {{"host", host}}), 403) << host;
    EXPECT_EQ(StatusFor({}, Access::kCollector, {{"host", host}}), 200) << host;
  }
}

TEST(Guard, AsksForTheTokenFromEveryone) {
  const Guard guard{"secret"};
  EXPECT_EQ(StatusFor(guard, Access::kToken, {{"authorization", "Bearer secret"}}), 200);
  for (const char* given : {"", "Bearer", "Bearer ", "Bearer secre", "Bearer secrets", "secret"}) {
    EXPECT_EQ(StatusFor(guard, Access::kToken, {{"authorization", given}}), 401) << given;
  }
  EXPECT_EQ(StatusFor(guard, Access::kToken, {{"host", "127.0.0.1"}}), 401);
  EXPECT_EQ(StatusFor(guard, Access::kProbe, {}), 200);
  EXPECT_EQ(StatusFor(guard, Access::kCollector, {}), 200);
}

}  // namespace
}  // namespace podium::http
