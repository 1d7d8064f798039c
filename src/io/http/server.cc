// Sockets and threads. Each I/O thread runs a loop of its own, and a connection stays on one.

#include "io/http/server.h"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <chrono>
#include <cstring>
#include <set>
#include <thread>

#include "base/text.h"
#include "io/http/dispatcher.h"
#include "io/http/request_parser.h"

namespace podium::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Problem = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;

constexpr unsigned kMaxThreads = 8;
constexpr size_t kFirstBufferBytes = 4 << 10;
constexpr Micros kLingerTime = 2 * kSecond;
constexpr std::chrono::milliseconds kSweepInterval(250);

class Connection;

/// Only its own thread touches it, except to post.
struct Loop {
  void Sweep();

  asio::io_context context{1};
  Timer timer{context.get_executor()};
  std::set<std::shared_ptr<Connection>> connections;
  std::optional<Micros> stop_by;  ///< Once set, each response is the last of its connection.
  std::thread thread;
};

Response HeadersTooLarge() {
  return Response::Error(431, "headers_too_large", "the URL and headers are too long");
}

/// Reads a request, writes its response, and goes on to the next.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Loop& loop, Dispatcher& dispatcher, std::atomic<size_t>& count)
      : socket_(std::move(socket)), loop_(loop), dispatcher_(dispatcher), count_(count) {}
  ~Connection() { dispatcher_.Release(exchange_); }

  void Start(bool is_within_limit) {
    loop_.connections.insert(shared_from_this());
    Problem ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    peer_ = socket_.remote_endpoint(ignored).address().to_string();
    if (is_within_limit) return Read();
    Respond(
        Response::Error(503, "too_many_connections", "the server has too many connections open"));
  }

  void CloseIfLate(Micros now) {
    Problem ignored;
    const bool is_idle = !parser_ && output_.empty() && !is_closing_;
    const bool is_done = loop_.stop_by && is_idle && socket_.available(ignored) == 0;
    if (is_done || now > std::min(deadline_, loop_.stop_by.value_or(now))) Close();
  }

 private:
  /// A `Reply` that carries its response back to the connection's thread.
  struct DeferredReply {
    explicit DeferredReply(std::shared_ptr<Connection> to) : connection(std::move(to)) {}
    DeferredReply(DeferredReply&&) = default;
    ~DeferredReply() {  // NOLINT(bugprone-exception-escape): only a lack of memory throws.
      if (connection) (*this)(Response::Error(500, "internal", "the request was dropped"));
    }

    void operator()(Response response) {
      asio::io_context& context = connection->loop_.context;
      asio::post(context, [self = std::move(connection), sent = std::move(response)]() mutable {
        self->Respond(std::move(sent));
      });
    }

    std::shared_ptr<Connection> connection;
  };

  void Read() {
    if (is_closing_) begin_ = end_ = 0;
    if (end_ == input_.size()) input_.resize(std::min(4 * input_.size(), limits_.header_bytes + 1));
    std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    socket_.async_read_some(asio::buffer(input_.data() + end_, input_.size() - end_),
                            [self = shared_from_this()](const Problem& problem, size_t bytes) {
                              self->end_ += bytes;
                              if (problem) return self->Close();
                              self->is_closing_ ? self->Read() : self->Parse();
                            });
  }

  /// Goes on until it must read, write, or wait for a handler.
  void Parse() {
    if (!parser_) {
      if (begin_ == end_) return Read();
      parser_.emplace(exchange_.request, limits_.header_bytes);
      deadline_ = SteadyClock() + limits_.header_time;
    }
    while (!parser_->is_done()) {
      if (begin_ == end_) return Read();
      const bool had_headers = parser_->is_header_done();
      Problem problem;
      const size_t taken = parser_->put(asio::buffer(&input_[begin_], end_ - begin_), problem);
      if (problem == RequestParser::ParseError::header_limit) return Respond(HeadersTooLarge());
      if (problem && problem != RequestParser::ParseError::need_more) {
        return Respond(Response::Error(400, "bad_request",
                                       "this is not plain HTTP/1.1: " + problem.message()));
      }
      begin_ += taken;
      if (had_headers) {
        if (auto refusal = dispatcher_.Hold(exchange_)) return Respond(*std::move(refusal));
      } else if (parser_->is_header_done() && AnswerHeaders()) {
        return;
      }
      if (taken > 0) continue;
      return end_ - begin_ <= limits_.header_bytes ? Read() : Respond(HeadersTooLarge());
    }
    deadline_ = INT64_MAX;
    const auto defer = [this]() -> Reply { return DeferredReply(shared_from_this()); };
    if (auto response = dispatcher_.Answer(exchange_, defer)) Respond(*std::move(response));
  }

  /// Whether the headers alone called for an answer, which is now being written.
  bool AnswerHeaders() {
    exchange_.request.peer = peer_;
    if (auto answer = dispatcher_.Admit(exchange_, parser_->content_length().value_or(0))) {
      Respond(*std::move(answer));
      return true;
    }
    if (parser_->is_done()) return false;
    deadline_ = SteadyClock() + limits_.transfer_time;
    if (!EqualsIgnoringCase(exchange_.request.Header("expect"), "100-continue")) return false;
    output_ = "HTTP/1.1 100 Continue\r\n\r\n";
    Write();
    return true;
  }

  void Respond(Response response) {
    has_unread_input_ = !parser_ || !parser_->is_done();
    is_closing_ = has_unread_input_ || loop_.stop_by || !parser_->keep_alive();
    has_unread_input_ |= begin_ < end_;
    dispatcher_.Conclude(exchange_, response);
    output_ = FormatHead(response, !is_closing_);
    if (exchange_.request.method != "HEAD" && response.status != 204) output_ += response.body;

    parser_.reset();
    dispatcher_.Release(exchange_);
    // Assigning would keep the memory of a large body.
    std::ignore = std::exchange(exchange_, {});
    deadline_ = SteadyClock() + limits_.transfer_time;
    Write();
  }

  void Write() {
    asio::async_write(socket_, asio::buffer(output_),
                      [self = shared_from_this()](const Problem& problem, size_t) {
                        problem ? self->Close() : self->AfterWrite();
                      });
  }

  void AfterWrite() {
    std::string().swap(output_);
    if (!is_closing_) {
      if (!parser_) deadline_ = SteadyClock() + limits_.idle_time;
      return Parse();
    }
    if (!has_unread_input_) return Close();
    // Closing on unread input would lose the response, so discard it until the client hangs up.
    deadline_ = SteadyClock() + kLingerTime;
    Problem ignored;
    std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
    Read();
  }

  void Close() {
    Problem ignored;
    std::ignore = socket_.close(ignored);
    count_ -= loop_.connections.erase(shared_from_this());
  }

  Socket socket_;
  Loop& loop_;
  Dispatcher& dispatcher_;
  const Limits& limits_ = dispatcher_.limits();
  std::atomic<size_t>& count_;
  std::string peer_;
  Micros deadline_ = SteadyClock() + limits_.header_time;

  /// The bytes from `begin_` to `end_` are not yet parsed.
  std::string input_ = std::string(kFirstBufferBytes, '\0');
  size_t begin_ = 0;
  size_t end_ = 0;
  Exchange exchange_;
  std::optional<RequestParser> parser_;
  std::string output_;
  bool is_closing_ = false;  ///< The last response has begun.
  bool has_unread_input_ = false;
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

asio::ip::address AddressOf(const std::string& host, Problem& problem) {
  return asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, problem);
}

class AsioServer final : public Server {
 public:
  explicit AsioServer(ServerOptions options) : options_(std::move(options)) {}

  ~AsioServer() override {  // NOLINT(bugprone-exception-escape): only a lack of memory throws.
    Stop();
    // Replies that came too late still hold their connections.
    for (Loop& loop : loops_) {
      loop.context.restart();
      loop.context.poll();
    }
  }

  Result<void> Bind() {
    Problem problem;
    const std::string& host = options_.host;
    endpoint_ = {AddressOf(host, problem), static_cast<uint16_t>(options_.port)};
    if (problem) {
      return Fail(Code::kUsage, Format("`{}` is not an IP address", host),
                  "give 127.0.0.1 for this machine alone, or 0.0.0.0 for every network");
    }
    if (!endpoint_.address().is_loopback() && options_.token.empty()) {
      return Fail(Code::kUsage, Format("--open works on loopback alone, not on {}", host),
                  "leave it out, and give clients the token that `podium token` prints");
    }
    if (acceptor_.open(endpoint_.protocol(), problem) ||
        acceptor_.set_option(tcp::acceptor::reuse_address(true), problem) ||
        acceptor_.bind(endpoint_, problem) ||
        acceptor_.listen(tcp::acceptor::max_listen_connections, problem)) {
      return Fail(
          Code::kIo,
          Format("cannot listen on port {} of {}: {}", options_.port, host, problem.message()),
          "choose another --port or --host");
    }
    endpoint_ = acceptor_.local_endpoint(problem);
    return {};
  }

  [[nodiscard]] std::string Url() const override {
    const asio::ip::address address = endpoint_.address();
    return address.is_v6() ? Format("http://[{}]:{}", address.to_string(), port())
                           : Format("http://{}:{}", address.to_string(), port());
  }

  [[nodiscard]] int port() const override { return endpoint_.port(); }

  void Start(Routes routes) override {
    dispatcher_.emplace(std::move(routes), Guard{options_.token}, options_.limits);
    Accept();
    for (Loop& loop : loops_) {
      loop.Sweep();
      loop.thread = std::thread([&loop] { loop.context.run(); });
    }
  }

  void Stop() override {
    if (!loops_[0].thread.joinable()) return;
    asio::post(loops_[0].context, [this] {
      Problem ignored;
      std::ignore = acceptor_.close(ignored);
      for (Loop& loop : loops_) {
        asio::post(loop.context, [this, &loop] {
          loop.stop_by = SteadyClock() + options_.limits.drain_time;
          loop.timer.cancel();
        });
      }
    });
    for (Loop& loop : loops_) loop.thread.join();
    dispatcher_->StopWorkers();
  }

  void AppendMetrics(std::string& out) const override {
    dispatcher_->AppendMetrics(out);
    AppendMetric(out, "podium_http_connections", "gauge", "Open connections.");
    AppendSample(out, "podium_http_connections", {}, static_cast<double>(connections_));
  }

 private:
  void Accept() {
    Loop& loop = loops_[accepted_++ % loops_.size()];
    const auto on_accept = [this, &loop](const Problem& problem, Socket socket) {
      if (!acceptor_.is_open()) return;
      if (!problem) {
        HandOver(std::move(socket), loop);
        return Accept();
      }
      // Out of file descriptors, most likely.
      pause_.expires_after(kSweepInterval);
      pause_.async_wait([this](const Problem&) { Accept(); });
    };
    acceptor_.async_accept(loop.context.get_executor(), on_accept);
  }

  void HandOver(Socket socket, Loop& loop) {
    // Those past the limit are told so, which takes a connection too.
    if (connections_ >= 2 * options_.limits.connections) return;
    const bool is_within_limit = ++connections_ <= options_.limits.connections;
    asio::post(loop.context, [this, &loop, is_within_limit, owned = std::move(socket)]() mutable {
      std::make_shared<Connection>(std::move(owned), loop, *dispatcher_, connections_)
          ->Start(is_within_limit);
    });
  }

  ServerOptions options_;
  std::vector<Loop> loops_ =
      std::vector<Loop>(std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads));
  asio::basic_socket_acceptor<tcp, Executor> acceptor_{loops_[0].context.get_executor()};
  Timer pause_{loops_[0].context.get_executor()};
  tcp::endpoint endpoint_;
  size_t accepted_ = 0;
  std::atomic<size_t> connections_ = 0;
  std::optional<Dispatcher> dispatcher_;
};

}  // namespace

bool IsLoopback(const std::string& host) {
  Problem ignored;
  return AddressOf(host, ignored).is_loopback();
}

Result<std::unique_ptr<Server>> Server::Listen(const ServerOptions& options) {
  auto server = std::make_unique<AsioServer>(options);
  PODIUM_TRY(server->Bind());
  return server;
}

}  // namespace podium::http
