#include "app/console/question.h"

#include <charconv>
#include <vector>

#include "base/text.h"

namespace podium::console {
namespace {

constexpr std::string_view kSeparator("\0", 1);

int64_t NumberOf(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

}  // namespace

std::string Question::Encode() const {
  const std::vector<std::string> fields = {std::to_string(route),
                                           where.folder,
                                           where.environment,
                                           std::to_string(now),
                                           std::to_string(limits.time),
                                           std::to_string(limits.memory_bytes),
                                           std::to_string(limits.rows),
                                           subject,
                                           detail,
                                           body};
  return Join(fields, kSeparator);
}

Result<Question> Question::Decode(std::string_view bytes) {
  const std::vector<std::string> fields = Split(bytes, kSeparator);
  if (fields.size() != 10) return Fail(Code::kUsage, "this command is for `podium serve` alone");
  return Question{.route = static_cast<size_t>(NumberOf(fields[0])),
                  .where = {fields[1], fields[2]},
                  .now = NumberOf(fields[3]),
                  .limits = {NumberOf(fields[4]), NumberOf(fields[5]), NumberOf(fields[6])},
                  .subject = fields[7],
                  .detail = fields[8],
                  .body = fields[9]};
}

std::string EncodeAnswer(const http::Response& answer) {
  return Format("{} {}\n{}", answer.status, answer.content_type, answer.body);
}

Result<http::Response> DecodeAnswer(std::string_view bytes) {
  const size_t space = bytes.find(' ');
  const size_t end = bytes.find('\n');
  const auto status = static_cast<int>(NumberOf(bytes.substr(0, space)));
  if (end == std::string_view::npos || space > end || status < 200 || status > 599) {
    return Fail(Code::kIo, "the process that read the lake gave no answer");
  }
  return http::Response{.status = status,
                        .body = std::string(bytes.substr(end + 1)),
                        .content_type = std::string(bytes.substr(space + 1, end - space - 1))};
}

http::Response Refusal(const Error& error) {
  // DuckDB's messages are whole sentences.
  const bool is_sentence = error.message.ends_with('!') || error.message.ends_with('.');
  const std::string message =
      error.hint.empty() ? error.message : error.message + (is_sentence ? " " : "; ") + error.hint;
  if (error.code == Code::kNotFound) return http::Response::Error(404, "not_found", message);
  if (error.code == Code::kSql || error.code == Code::kOutOfMemory) {
    return http::Response::Error(400, "bad_query", message);
  }
  if (error.code == Code::kUsage || error.code == Code::kUnsupported) {
    return http::Response::Error(400, "bad_request", message);
  }
  const bool is_project = error.code == Code::kInvalidProject;
  return http::Response::Error(500, is_project ? "invalid_project" : "failed", message);
}

}  // namespace podium::console
