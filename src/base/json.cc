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
  std::string text;
  for (const auto& [name, value] : members) {
    text += (text.empty() ? "" : ",") + Json(name).text_ + ":" + value.text_;
  }
  return Raw("{" + text + "}");
}

Json Json::List(const std::vector<Json>& items) {
  std::string text;
  for (const Json& item : items) text += (text.empty() ? "" : ",") + item.text_;
  return Raw("[" + text + "]");
}

Json Json::Texts(const std::vector<std::string>& texts) {
  return List(std::vector<Json>(texts.begin(), texts.end()));
}

}  // namespace podium
