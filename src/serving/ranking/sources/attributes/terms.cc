#include "serving/ranking/sources/attributes/terms.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/text.h"

namespace podium::serving {
namespace {

/// It bounds what a long description costs each request.
constexpr size_t kMostTermsOfAttribute = 16;

/// Numbers within about 40% of each other share a range.
constexpr double kRangesPerDoubling = 2;

bool IsWordByte(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code >= 0x80 || std::isalnum(code) != 0;
}

/// Items with the ids 17 and 18 have no more in common than any two.
bool IsCode(const sql::Column& column) {
  const std::string name = ToLower(column.name);
  return sql::IsIntOrLong(column.type.kind) && (name.ends_with("id") || name.ends_with("code"));
}

/// Adds the terms of one attribute.
class TermWriter {
 public:
  TermWriter(size_t attribute, std::vector<AttributeTerm>& terms)
      : attribute_(static_cast<uint8_t>(attribute)), terms_(terms), first_(terms.size()) {}

  void Write(const sql::Column& column, const sql::Value& value) {
    const sql::Kind kind = column.type.kind;
    if (value.is_null) return;
    if (kind == sql::Kind::kList) {
      if (column.type.children[0].type.kind != sql::Kind::kVarchar) return;
      for (const sql::Value& part : value.parts) Add(part.text);
    } else if (kind == sql::Kind::kVarchar) {
      Add(value.text);
      AddWords(value.text);
    } else if (kind == sql::Kind::kBoolean || kind == sql::Kind::kUuid || IsCode(column)) {
      Add(Format("{}", value.integer));
    } else if (sql::IsNumber(kind)) {
      AddRange(value.real);
    }
  }

 private:
  [[nodiscard]] bool IsFull() const { return terms_.size() - first_ == kMostTermsOfAttribute; }

  void Add(std::string_view text, AttributeTerm flags = 0) {
    if (text.empty() || IsFull()) return;
    const AttributeTerm term = (Hash64(ToLower(text)) << 9) | flags | attribute_;
    if (!std::ranges::contains(std::span(terms_).subspan(first_), term)) terms_.push_back(term);
  }

  void AddWords(std::string_view text) {
    for (auto end = text.begin(); end != text.end() && !IsFull();) {
      const auto start = std::find_if(end, text.end(), IsWordByte);
      end = std::find_if_not(start, text.end(), IsWordByte);
      if (end - start > 1) Add({start, end});
    }
  }

  void AddRange(double number) {
    if (!std::isfinite(number)) return;
    const double range = std::floor(std::log2(std::abs(number)) * kRangesPerDoubling);
    Add(Format("{} {}", number < 0 ? "below" : "above", range), kRangeBit);
  }

  uint8_t attribute_;
  std::vector<AttributeTerm>& terms_;
  size_t first_;
};

}  // namespace

std::vector<AttributeTerm> TermsOf(std::span<const sql::Column> attributes,
                                   std::span<const sql::Value> values) {
  std::vector<AttributeTerm> terms;
  for (size_t i = 0; i < attributes.size(); ++i) {
    TermWriter(i, terms).Write(attributes[i], values[i]);
  }
  return terms;
}

}  // namespace podium::serving
