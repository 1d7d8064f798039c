#include "io/http/wire.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/text.h"

namespace podium::http {
namespace {

namespace beast = boost::beast;

constexpr size_t kMostHeaders = 200;

void AppendHeader(std::string& out, std::string_view name, std::string_view value) {
  out += name;
  out += ": ";
  for (const char letter : value) out += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  out += "\r\n";
}

}  // namespace

class RequestParser::Beast : public beast::http::basic_parser<true> {
 public:
  explicit Beast(Request& request) : request_(request) {}

 private:
  using Text = beast::string_view;
  using Problem = beast::error_code;

  void on_request_impl(beast::http::verb, Text method, Text target, int version,
                       Problem&) override {
    const size_t mark = target.find('?');
    request_.method = method;
    request_.is_http_1_0 = version == 10;
    request_.path = target.substr(0, mark);
    if (mark != Text::npos) request_.query = target.substr(mark + 1);
  }
  void on_field_impl(beast::http::field, Text name, Text value, Problem& problem) override {
    if (request_.headers.size() == kMostHeaders) problem = beast::http::error::header_limit;
    request_.headers.emplace_back(ToLower(name), value);
  }
  size_t on_body_impl(Text body, Problem&) override {
    request_.body += std::string_view(body);
    return body.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text body, Problem& problem) override {
    return on_body_impl(body, problem);
  }

  void on_response_impl(int, Text, int, Problem&) override {}
  void on_trailer_field_impl(beast::http::field, Text, Text, Problem&) override {}
  void on_header_impl(Problem&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Problem&) override {}
  void on_chunk_header_impl(uint64_t, Text, Problem&) override {}
  void on_finish_impl(Problem&) override {}

  Request& request_;
};

RequestParser::RequestParser(Request& request, size_t most_header_bytes)
    : beast_(std::make_unique<Beast>(request)) {
  beast_->header_limit(most_header_bytes);
  // The limit depends on the route, so the connection applies it.
  beast_->body_limit(boost::none);
}

RequestParser::~RequestParser() = default;

Result<size_t> RequestParser::Take(std::string_view bytes) {
  beast::error_code problem;
  const size_t taken = beast_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), problem);
  if (!problem || problem == beast::http::error::need_more) return taken;
  return Fail(problem == beast::http::error::header_limit ? Code::kUnsupported : Code::kBadInput,
              problem.message());
}

bool RequestParser::has_headers() const { return beast_->is_header_done(); }
bool RequestParser::is_done() const { return beast_->is_done(); }
bool RequestParser::keeps_alive() const { return beast_->keep_alive(); }
uint64_t RequestParser::declared_length() const { return beast_->content_length().value_or(0); }

std::string FormatHead(const Response& response, bool keep_alive) {
  std::string head;
  head.reserve(256);
  head += "HTTP/1.1 ";
  head += std::to_string(response.status);
  head += ' ';
  head +=
      std::string_view(beast::http::obsolete_reason(beast::http::int_to_status(response.status)));
  head += "\r\n";
  if (response.status != 204 && response.status != 304) {
    AppendHeader(head, "Content-Type", response.content_type);
    AppendHeader(head, "Content-Length", std::to_string(response.body.size()));
  }
  AppendHeader(head, "Connection", keep_alive ? "keep-alive" : "close");
  AppendHeader(head, "X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) AppendHeader(head, name, value);
  head += "\r\n";
  return head;
}

}  // namespace podium::http
