#include "serving/api/ids.h"

#include "base/text.h"
#include "serving/api/api.h"

namespace podium::serving {

Result<simdjson::dom::object> ParseBody(const std::string& body) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.parse(body).get(object) == simdjson::SUCCESS) return object;
  return Fail(Code::kUsage, "the body must be a JSON object, in UTF-8");
}

Result<void> Ids::Add(simdjson::dom::element id, std::string_view field) {
  is_text_.push_back(id.is_string());
  if (id.is_string()) {
    texts_.push_back(id.get_string().value_unsafe());
  } else if (id.is_int64() || id.is_uint64()) {
    texts_.emplace_back(
        *spelled_.emplace_back(std::make_unique<std::string>(simdjson::minify(id))));
  } else {
    return Fail(Code::kUsage, Format("an id in `{}` must be a string or a whole number", field));
  }
  return {};
}

Result<void> Ids::AddAll(simdjson::dom::element list, std::string_view field) {
  simdjson::dom::array ids;
  if (list.get(ids) != simdjson::SUCCESS)
    return Fail(Code::kUsage, Format("`{}` must be a list of ids", field));
  if (ids.size() > kMostIds) {
    return Fail(Code::kUsage, Format("`{}` has more than {} ids; send several requests", field,
                                     WithThousands(kMostIds)));
  }
  texts_.reserve(ids.size());
  for (const simdjson::dom::element id : ids) PODIUM_TRY(Add(id, field));
  return {};
}

void Ids::AppendJson(std::string& out, size_t index) const {
  if (is_text_[index]) return AppendJsonString(out, texts_[index]);
  out += texts_[index];
}

}  // namespace podium::serving
