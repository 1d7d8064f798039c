#include "inputs/values/cast.h"

#include "base/text.h"
#include "inputs/values/caster.h"
#include "inputs/values/number_cast.h"

namespace podium::values {
namespace {

bool IsTime(const ColumnType& type) {
  return type.scalar == Scalar::kDate || type.scalar == Scalar::kTimestamp;
}

std::unexpected<Error> DoesNotApply(std::string_view setting, const ColumnType& type,
                                    std::string hint) {
  return Fail(Code::kInvalidProject,
              Format("`{}` does not apply to the type {}", setting, type.ToString()),
              std::move(hint));
}

Result<void> CheckFormat(const CastRule& rule) {
  if (IsTime(rule.type)) return CheckTimeFormat(rule.format);
  if (rule.type.scalar != Scalar::kDecimal) {
    return DoesNotApply("format", rule.type, "dates, timestamps and decimals take a format");
  }
  if (rule.format == kBase64Format) return {};
  return Fail(Code::kInvalidProject, Format("unknown format `{}` for a decimal", rule.format),
              "the only one is `base64`; for decimal commas, set the source's `decimal: comma`");
}

}  // namespace

Result<void> CheckCastRule(const CastRule& rule) {
  const ColumnType& type = rule.type;
  if (!rule.format.empty()) PODIUM_TRY(CheckFormat(rule));
  if (!rule.timezone.empty()) {
    if (!IsTime(type)) return DoesNotApply("timezone", type, "dates and timestamps take a zone");
    PODIUM_TRY(TimeZone::Find(rule.timezone));
  }
  if (!rule.split.empty() && (type.list_depth != 1 || type.scalar == Scalar::kJson)) {
    return DoesNotApply("split", type, "use a list of plain values, such as `list<string>`");
  }
  return {};
}

struct TextCaster::State : Caster {
  using Caster::Caster;
};

TextCaster::TextCaster(const CastRule& rule) : state_(std::make_unique<State>(rule)) {}
TextCaster::~TextCaster() = default;

bool TextCaster::Cast(std::string_view text, const Dialect& dialect, Cell& cell,
                      std::string& problem) {
  return state_->Cast(TextNode(text), dialect, cell, problem);
}

}  // namespace podium::values
