#include "inputs/streams/pixel.h"

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/text.h"
#include "inputs/streams/segment_call.h"

namespace podium::streams {
namespace {

constexpr int kMostDots = 16;

struct Tree {
  std::string text;
  std::map<std::string, Tree> children;

  [[nodiscard]] Json ToJson() const {
    if (children.empty()) return text;
    std::vector<Json::Member> members;
    members.reserve(children.size());
    for (const auto& [name, child] : children) members.emplace_back(name, child.ToJson());
    return Json::Object(members);
  }
};

}  // namespace

Result<std::string> PixelBody(const http::Request& request) {
  if (const std::optional<std::string> data = request.Query("data")) {
    if (std::optional<std::string> body = DecodeBase64(*data)) return *std::move(body);
    return Fail(Code::kBadInput, "`data` is not base64");
  }
  Tree call;
  for (const auto& [name, value] : request.QueryPairs()) {
    if (std::ranges::count(name, '.') > kMostDots) {
      return Fail(Code::kBadInput, Format("a name may have at most {} dots", kMostDots));
    }
    Tree* node = &call;
    for (const std::string& part : Split(name, ".")) node = &node->children[part];
    node->text = value;
  }
  return call.ToJson().text();
}

http::Response PixelImage() {
  using namespace std::string_literals;
  return {
      .body =
          "GIF89a\1\0\1\0\x80\0\0\0\0\0\xFF\xFF\xFF!\xF9\4\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"s,
      .content_type = "image/gif",
      .headers = {{"Cache-Control", "no-store"}}};
}

}  // namespace podium::streams
