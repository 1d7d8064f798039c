#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "base/text.h"
#include "io/http/message.h"

namespace podium::http {

/// Beast's parser of one request, made to fill a `Request`. It pauses after the headers.
class RequestParser : public boost::beast::http::basic_parser<true> {
 public:
  using ParseError = boost::beast::http::error;

  /// `request` must outlive it.
  RequestParser(Request& request, size_t max_header_bytes) : request_(request) {
    header_limit(max_header_bytes);
    body_limit(boost::none);  // It depends on the route, so the dispatcher applies it.
  }

 private:
  using Text = boost::beast::string_view;
  using Problem = boost::beast::error_code;

  static constexpr size_t kMaxHeaders = 200;

  void on_request_impl(boost::beast::http::verb, Text method, Text target, int version,
                       Problem&) override {
    const size_t mark = target.find('?');
    request_.method = method;
    request_.is_http_1_0 = version == 10;
    request_.path = target.substr(0, mark);
    if (mark != Text::npos) request_.query = target.substr(mark + 1);
  }
  void on_field_impl(boost::beast::http::field, Text name, Text value, Problem& problem) override {
    if (request_.headers.size() == kMaxHeaders) problem = ParseError::header_limit;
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
  void on_trailer_field_impl(boost::beast::http::field, Text, Text, Problem&) override {}
  void on_header_impl(Problem&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Problem&) override {}
  void on_chunk_header_impl(uint64_t, Text, Problem&) override {}
  void on_finish_impl(Problem&) override {}

  Request& request_;
};

}  // namespace podium::http
