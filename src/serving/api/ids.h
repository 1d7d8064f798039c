#pragma once

#include <simdjson.h>

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace podium::serving {

/// An object that lasts until this thread's next call. Errors are kUsage.
Result<simdjson::dom::object> ParseBody(const std::string& body);

/// Ids from a request, each a JSON string or integer, as text.
class Ids {
 public:
  /// Errors are kUsage, and name `field`.
  [[nodiscard]] Result<void> Add(simdjson::dom::element id, std::string_view field);
  [[nodiscard]] Result<void> AddAll(simdjson::dom::element list, std::string_view field);

  [[nodiscard]] const std::vector<std::string_view>& texts() const { return texts_; }

  /// Appends one as it was sent.
  void AppendJson(std::string& out, size_t index) const;

 private:
  std::vector<std::string_view> texts_;
  std::vector<bool> is_text_;
  std::vector<std::unique_ptr<std::string>> spelled_;
};

}  // namespace podium::serving
