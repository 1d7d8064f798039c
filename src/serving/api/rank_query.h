#pragma once

#include "serving/api/ids.h"
#include "serving/ranking/ranker.h"

namespace podium::serving {

/// The most bytes of a request's `context`, without white space.
inline constexpr size_t kMostContextBytes = 128 << 10;

/// The body of a request to `/v1/rank`. It lasts until its thread parses another.
class RankQuery {
 public:
  /// The names under which it may give the ids of `with` groups. With nothing, any name may be one.
  using JoinedNames = std::optional<std::vector<std::string_view>>;

  /// Errors are kUsage.
  static Result<RankQuery> Parse(const std::string& body, const JoinedNames& joined);

  /// What it asks of one ranking. kUsage if the context does not suit that.
  [[nodiscard]] Result<RankRequest> RequestTo(const Ranker& ranker) const;

  [[nodiscard]] bool leaves_items_out() const {
    return !seed_.texts().empty() || !exclude_.texts().empty();
  }

  /// The context, less as many of its longest fields as keep it from being logged in 8 KiB.
  [[nodiscard]] std::string LoggedContext() const;

  Visitor visitor;  ///< Only its user and device.
  std::optional<Ids> items;
  size_t k = SIZE_MAX;
  bool explains = false;

 private:
  Result<void> Read(std::string_view name, simdjson::dom::element value, const JoinedNames& joined);
  Result<std::string_view> ReadId(std::string_view name, simdjson::dom::element value);

  std::string context_;  ///< A JSON object on one line, or empty.
  simdjson::dom::element context_fields_;
  Ids single_ids_;
  Ids seed_;
  Ids exclude_;
  std::vector<std::pair<std::string_view, std::string_view>> joined_ids_;  ///< By name.
};

}  // namespace podium::serving
