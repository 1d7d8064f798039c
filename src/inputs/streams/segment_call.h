#pragma once

// The bodies of Segment's tracking API.

#include <map>
#include <string_view>

#include "base/result.h"
#include "inputs/streams/log_format.h"
#include "inputs/values/json/json.h"

namespace podium::streams {

/// The records of one request may not pass this, once each has its batch's `context`.
inline constexpr size_t kMostExpandedBytes = 8 << 20;

/// How a request came.
struct RequestContext {
  Micros now = 0;
  bool correct_clock = false;
  std::string_view peer;
};

/// One call, or a batch of them. One thread at a time.
class SegmentCall {
 public:
  /// `type` is the call's, such as `track`, or empty for a batch; it must last until `ToBatch`.
  /// kBadInput if the body as a whole makes no sense. A bad member does not matter.
  [[nodiscard]] Result<void> Parse(std::string_view body, std::string_view type);

  /// Empty if the body has none.
  [[nodiscard]] std::string_view write_key() const { return root_->TextAt("writeKey"); }

  /// Each call as it came, less its key, plus what Segment would fill in. kUnsupported if they
  /// pass `kMostExpandedBytes`.
  [[nodiscard]] Result<Batch> ToBatch(const RequestContext& request) const;

 private:
  const values::JsonNode* ParseAroundBadMembers(std::string_view body);

  values::JsonParser parser_;
  std::string_view type_;
  const values::JsonNode* root_ = nullptr;
  std::map<size_t, Batch::Entry> unreadable_;  ///< Members that are not JSON, by their place.
};

}  // namespace podium::streams
