#include "io/http/conversation.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace podium::http {
namespace {

constexpr size_t kFirstBuffer = 4 << 10;
constexpr Micros kLingerTime = 2 * kSecond;

Response Malformed(const Error& error) {
  if (error.code == Code::kUnsupported) {
    return Response::Error(431, "headers_too_large", "the URL and headers are too long");
  }
  return Response::Error(400, "bad_request", "this is not plain HTTP/1.1: " + error.message);
}

}  // namespace

Conversation::Conversation(Dispatcher& dispatcher, const Limits& limits, std::string peer,
                           std::function<Reply()> defer)
    : dispatcher_(dispatcher),
      limits_(limits),
      peer_(std::move(peer)),
      defer_(std::move(defer)),
      input_(kFirstBuffer, '\0'),
      deadline_(SteadyClock() + limits.header_time) {}

Conversation::~Conversation() { dispatcher_.Release(exchange_); }

std::span<char> Conversation::Room() {
  if (is_over_) return input_;
  if (end_ == input_.size()) input_.resize(std::min(4 * input_.size(), limits_.header_bytes + 1));
  std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  return std::span(input_).subspan(end_);
}

Conversation::Step Conversation::Received(size_t bytes) {
  if (is_over_) return Step::kLinger;
  end_ += bytes;
  return Advance();
}

Conversation::Step Conversation::Advance() {
  if (!parser_) {
    if (begin_ == end_) return Step::kRead;
    parser_.emplace(exchange_.request, limits_.header_bytes);
    deadline_ = SteadyClock() + limits_.header_time;
  }
  while (!parser_->is_done()) {
    if (begin_ == end_) return Step::kRead;
    const bool had_headers = parser_->has_headers();
    const Result<size_t> taken = parser_->Take({input_.data() + begin_, end_ - begin_});
    if (!taken) return Respond(Malformed(taken.error()));
    begin_ += *taken;
    if (had_headers) {
      if (auto refusal = dispatcher_.Hold(exchange_)) return Respond(*std::move(refusal));
    } else if (parser_->has_headers()) {
      if (const std::optional<Step> step = AfterHeaders()) return *step;
    }
    if (*taken > 0) continue;
    if (end_ - begin_ <= limits_.header_bytes) return Step::kRead;
    return Respond(Malformed({Code::kUnsupported}));
  }
  deadline_ = INT64_MAX;
  std::optional<Response> response = dispatcher_.Answer(exchange_, defer_);
  return response ? Respond(*std::move(response)) : Step::kWait;
}

std::optional<Conversation::Step> Conversation::AfterHeaders() {
  exchange_.request.peer = peer_;
  if (auto answer = dispatcher_.Admit(exchange_, parser_->declared_length())) {
    return Respond(*std::move(answer));
  }
  if (parser_->is_done()) return {};
  deadline_ = SteadyClock() + limits_.transfer_time;
  if (!EqualsIgnoringCase(exchange_.request.Header("expect"), "100-continue")) return {};
  output_ = "HTTP/1.1 100 Continue\r\n\r\n";
  return Step::kWrite;
}

Conversation::Step Conversation::Respond(Response response) {
  has_unread_input_ = !parser_ || !parser_->is_done();
  is_over_ = has_unread_input_ || !keep_alive_ || !parser_->keeps_alive();
  has_unread_input_ |= begin_ < end_;
  dispatcher_.Conclude(exchange_, response);
  output_ = FormatHead(response, !is_over_);
  if (exchange_.request.method != "HEAD" && response.status != 204) output_ += response.body;

  parser_.reset();
  dispatcher_.Release(exchange_);
  // Assigning would keep the memory of a large body.
  std::ignore = std::exchange(exchange_, {});
  deadline_ = SteadyClock() + limits_.transfer_time;
  return Step::kWrite;
}

Conversation::Step Conversation::Sent() {
  std::string().swap(output_);
  if (is_over_) {
    deadline_ = SteadyClock() + kLingerTime;
    return has_unread_input_ ? Step::kLinger : Step::kClose;
  }
  if (!parser_) deadline_ = SteadyClock() + limits_.idle_time;
  return Advance();
}

}  // namespace podium::http
