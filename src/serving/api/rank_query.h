#pragma once

#include "serving/api/ids.h"
#include "serving/ranking/ranker.h"

namespace podium::serving {

/// The most bytes of a request's `context`, without white space.
inline constexpr size_t kMostContextBytes = 8 << 10;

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

  Visitor visitor;  ///< Only its user and device.
  std::optional<Ids> items;
  std::string context;  ///< A JSON object on one line, or empty.
  size_t k = SIZE_MAX;
  bool explains = false;

 private:
  Result<void> Read(std::string_view name, simdjson::dom::element value, const JoinedNames& joined);
  Result<std::string_view> ReadId(std::string_view name, simdjson::dom::element value);

  Ids single_ids_;
  Ids seed_;
  Ids exclude_;
  std::vector<std::pair<std::string_view, std::string_view>> joined_ids_;  ///< By name.
};

}  // namespace podium::serving
