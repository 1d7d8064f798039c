// Sockets and threads. Each I/O thread runs a loop of its own, and a connection stays on one.

#include "io/http/server.h"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <chrono>
#include <set>
#include <thread>

#include "base/text.h"
#include "io/http/conversation.h"

namespace podium::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Problem = boost::system::error_code;
using Step = Conversation::Step;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;

constexpr unsigned kMostThreads = 8;
constexpr std::chrono::milliseconds kSweepInterval(250);

class Connection;

/// Only its own thread touches it, except to post.
struct Loop {
  void Sweep();
  void WindUp(Micros deadline);

  asio::io_context context{1};
  Timer timer{context.get_executor()};
  std::set<std::shared_ptr<Connection>> connections;
  std::optional<Micros> stop_by;
  std::thread thread;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Loop& loop, Dispatcher& dispatcher, const Limits& limits,
             std::atomic<size_t>& count)
      : socket_(std::move(socket)),
        loop_(loop),
        count_(count),
        conversation_(dispatcher, limits, PeerOf(socket_), [this] { return Defer(); }) {}

  void Start(bool is_welcome) {
    loop_.connections.insert(shared_from_this());
    Problem ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    Do(is_welcome ? Step::kRead
                  : conversation_.Respond(Response::Error(
                        503, "too_many_connections", "the server has too many connections open")));
  }

  void CloseIfLate(Micros now) {
    Problem ignored;
    const bool is_done =
        loop_.stop_by && conversation_.is_idle() && socket_.available(ignored) == 0;
    if (is_done || now > std::min(conversation_.deadline(), loop_.stop_by.value_or(now))) Close();
  }

  void WindUp() { conversation_.WindUp(); }

 private:
  static std::string PeerOf(const Socket& socket) {
    Problem ignored;
    return socket.remote_endpoint(ignored).address().to_string();
  }

  /// Carries a response back to the connection's thread.
  struct Courier {
    explicit Courier(std::shared_ptr<Connection> to) : connection(std::move(to)) {}
    Courier(Courier&&) = default;
    ~Courier() {  // NOLINT(bugprone-exception-escape): only a lack of memory throws.
      if (connection) (*this)(Response::Error(500, "internal", "the request was dropped"));
    }

    void operator()(Response response) {
      asio::io_context& context = connection->loop_.context;
      asio::post(context, [self = std::move(connection), sent = std::move(response)]() mutable {
        self->Do(self->conversation_.Respond(std::move(sent)));
      });
    }

    std::shared_ptr<Connection> connection;
  };

  Reply Defer() { return Courier(shared_from_this()); }

  void Do(Step step) {
    Problem ignored;
    switch (step) {
      case Step::kLinger:
        std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
        return Read();
      case Step::kRead:
        return Read();
      case Step::kWrite:
        return Write();
      case Step::kClose:
        return Close();
      case Step::kWait:
        return;
    }
  }

  void Read() {
    const std::span<char> room = conversation_.Room();
    socket_.async_read_some(
        asio::buffer(room.data(), room.size()),
        [self = shared_from_this()](const Problem& problem, size_t bytes) {
          self->Do(problem ? Step::kClose : self->conversation_.Received(bytes));
        });
  }

  void Write() {
    asio::async_write(socket_, asio::buffer(conversation_.output()),
                      [self = shared_from_this()](const Problem& problem, size_t) {
                        self->Do(problem ? Step::kClose : self->conversation_.Sent());
                      });
  }

  void Close() {
    Problem ignored;
    std::ignore = socket_.close(ignored);
    count_ -= loop_.connections.erase(shared_from_this());
  }

  Socket socket_;
  Loop& loop_;
  std::atomic<size_t>& count_;
  Conversation conversation_;
};

/// One timer for all connections costs a request nothing.
void Loop::Sweep() {
  const Micros now = SteadyClock();
  for (const auto& connection : std::vector(connections.begin(), connections.end())) {
    connection->CloseIfLate(now);
  }
  if (stop_by && connections.empty()) return;
  timer.expires_after(stop_by ? kSweepInterval / 25 : kSweepInterval);
  timer.async_wait([this](const Problem&) { Sweep(); });
}

void Loop::WindUp(Micros deadline) {
  stop_by = deadline;
  for (const auto& connection : connections) connection->WindUp();
  timer.cancel();
}

asio::ip::address AddressOf(const std::string& host, Problem& problem) {
  return asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, problem);
}

}  // namespace

bool IsLoopback(const std::string& host) {
  Problem ignored;
  return AddressOf(host, ignored).is_loopback();
}

struct Server::State {
  explicit State(ServerOptions given) : options(std::move(given)) {}

  Result<void> Bind();
  void Accept();
  void Welcome(Socket socket, Loop& loop);

  ServerOptions options;
  std::vector<Loop> loops =
      std::vector<Loop>(std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads));
  asio::basic_socket_acceptor<tcp, Executor> acceptor{loops[0].context.get_executor()};
  Timer pause{loops[0].context.get_executor()};
  tcp::endpoint endpoint;
  size_t accepted = 0;
  std::atomic<size_t> connections = 0;
  std::optional<Dispatcher> dispatcher;
};

Result<void> Server::State::Bind() {
  Problem problem;
  const std::string& host = options.host;
  endpoint = {AddressOf(host, problem), static_cast<uint16_t>(options.port)};
  if (problem) {
    return Fail(Code::kUsage, Format("`{}` is not an IP address", host),
                "give 127.0.0.1 for this machine alone, or 0.0.0.0 for every network");
  }
  if (!endpoint.address().is_loopback() && options.token.empty()) {
    return Fail(Code::kUsage, Format("--open works on loopback alone, not on {}", host),
                "leave it out, and give clients the token that `podium token` prints");
  }
  if (acceptor.open(endpoint.protocol(), problem) ||
      acceptor.set_option(tcp::acceptor::reuse_address(true), problem) ||
      acceptor.bind(endpoint, problem) ||
      acceptor.listen(tcp::acceptor::max_listen_connections, problem)) {
    return Fail(Code::kIo,
                Format("cannot listen on port {} of {}: {}", options.port, host, problem.message()),
                "choose another --port or --host");
  }
  endpoint = acceptor.local_endpoint(problem);
  return {};
}

void Server::State::Accept() {
  Loop& loop = loops[accepted++ % loops.size()];
  acceptor.async_accept(loop.context.get_executor(),
                        [this, &loop](const Problem& problem, Socket socket) {
                          if (!acceptor.is_open()) return;
                          if (!problem) {
                            Welcome(std::move(socket), loop);
                            return Accept();
                          }
                          // Out of file descriptors, most likely.
                          pause.expires_after(kSweepInterval);
                          pause.async_wait([this](const Problem&) { Accept(); });
                        });
}

void Server::State::Welcome(Socket socket, Loop& loop) {
  // Those past the limit are told so, which takes a connection too.
  if (connections >= 2 * options.limits.connections) return;
  const bool is_welcome = ++connections <= options.limits.connections;
  asio::post(loop.context, [this, &loop, is_welcome, owned = std::move(socket)]() mutable {
    std::make_shared<Connection>(std::move(owned), loop, *dispatcher, options.limits, connections)
        ->Start(is_welcome);
  });
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Result<std::unique_ptr<Server>> Server::Listen(const ServerOptions& options) {
  auto state = std::make_unique<State>(options);
  PODIUM_TRY(state->Bind());
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::~Server() {  // NOLINT(bugprone-exception-escape): only a lack of memory throws.
  Stop();
  // Replies that came too late still hold their connections.
  for (Loop& loop : state_->loops) {
    loop.context.restart();
    loop.context.poll();
  }
}

std::string Server::Url() const {
  const asio::ip::address address = state_->endpoint.address();
  return address.is_v6() ? Format("http://[{}]:{}", address.to_string(), port())
                         : Format("http://{}:{}", address.to_string(), port());
}

int Server::port() const { return state_->endpoint.port(); }

void Server::Start(Routes routes) {
  state_->dispatcher.emplace(std::move(routes), Guard{state_->options.token},
                             state_->options.limits);
  state_->Accept();
  for (Loop& loop : state_->loops) {
    loop.Sweep();
    loop.thread = std::thread([&loop] { loop.context.run(); });
  }
}

void Server::Stop() {
  State& state = *state_;
  if (!state.loops[0].thread.joinable()) return;
  asio::post(state.loops[0].context, [&state] {
    Problem ignored;
    std::ignore = state.acceptor.close(ignored);
    const Micros deadline = SteadyClock() + state.options.limits.drain_time;
    for (Loop& loop : state.loops) {
      asio::post(loop.context, [&loop, deadline] { loop.WindUp(deadline); });
    }
  });
  for (Loop& loop : state.loops) loop.thread.join();
  state.dispatcher->StopWorkers();
}

void Server::AppendMetrics(std::string& out) const {
  state_->dispatcher->AppendMetrics(out);
  AppendMetric(out, "podium_http_connections", "gauge", "Open connections.");
  AppendSample(out, "podium_http_connections", {}, static_cast<double>(state_->connections));
}

}  // namespace podium::http
