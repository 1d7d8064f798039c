#include "base/json.h"

#include <cmath>

#include "base/text.h"

namespace podium {

Json::Json(std::string_view text) : text_() { AppendJsonString(text_, EscapeInvalidUtf8(text)); }

Json::Json(double value) : text_(std::isfinite(value) ? Format("{}", value) : "null") {}

Json Json::Raw(std::string json) {
  Json raw;
  raw.text_ = std::move(json);
  return raw;
}

Json Json::Object(const std::vector<Member>& members) {
  const auto pair = [](const Member& one) {
    return Json(one.first).text_ + ":" + one.second.text_;
  };
  return Raw("{" + JoinEach(members, ",", pair) + "}");
}

Json Json::List(const std::vector<Json>& items) {
  return Raw("[" + JoinEach(items, ",", [](const Json& item) { return item.text_; }) + "]");
}

Json Json::Texts(const std::vector<std::string>& texts) {
  return List(std::vector<Json>(texts.begin(), texts.end()));
}

}  // namespace podium
