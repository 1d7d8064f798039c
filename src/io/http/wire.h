#pragma once

// Requests from bytes, and responses to bytes.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "io/http/message.h"

namespace podium::http {

/// Reads one request, in as many pieces as it comes.
class RequestParser {
 public:
  /// Fills `request`, which must outlive it.
  RequestParser(Request& request, size_t most_header_bytes);
  ~RequestParser();

  /// Counts the bytes that it took: none if it needs more at once. It pauses after the headers.
  /// kUnsupported if those are too long, and kBadInput if the bytes are not HTTP.
  [[nodiscard]] Result<size_t> Take(std::string_view bytes);

  [[nodiscard]] bool has_headers() const;
  [[nodiscard]] bool is_done() const;

  /// These two only once it has the headers. A chunked body declares 0.
  [[nodiscard]] bool keeps_alive() const;
  [[nodiscard]] uint64_t declared_length() const;

 private:
  class Beast;
  std::unique_ptr<Beast> beast_;
};

/// The status line and headers, with the blank line that ends them.
std::string FormatHead(const Response& response, bool keep_alive);

}  // namespace podium::http
