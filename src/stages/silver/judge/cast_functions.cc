#include "stages/silver/judge/cast_functions.h"

#include <algorithm>

#include "base/text.h"
#include "stages/bronze/table.h"
#include "stages/silver/plan.h"

namespace podium::silver {
namespace {

using sql::Kind;

void WriteCell(sql::VectorWriter& out, size_t row, const values::Cell& cell, JunkIds* junk) {
  const Kind kind = out.type().kind;
  if (cell.is_null || (junk != nullptr && junk->Blocks(cell, kind))) return out.SetNull(row);
  if (kind == Kind::kVarchar) return out.SetText(row, cell.text);
  if (kind == Kind::kFloat || kind == Kind::kDouble) return out.SetReal(row, cell.real);
  if (kind != Kind::kList) return out.SetInteger(row, cell.integer);
  size_t at = out.AddItems(row, cell.items.size());
  for (const values::Cell& item : cell.items) WriteCell(out.child(0), at++, item, nullptr);
}

/// Neighbouring rows nearly always come from one file, so the last dialect is remembered.
class DialectReader {
 public:
  DialectReader(const sql::Vector& texts, const files::ReadOptions& options)
      : texts_(texts), options_(options) {}

  const values::Dialect& At(size_t row) {
    const std::string_view text = texts_.IsNull(row) ? "" : texts_.Text(row);
    if (text != last_text_) {
      last_text_ = text;
      dialect_ = text.empty() ? values::Dialect() : bronze::EffectiveDialect(text, options_);
    }
    return dialect_;
  }

 private:
  const sql::Vector& texts_;
  const files::ReadOptions& options_;
  std::string_view last_text_;
  values::Dialect dialect_;
};

sql::Type DecodedType(const std::vector<values::FieldRequest>& requests) {
  sql::Type type{Kind::kStruct};
  for (const values::FieldRequest& request : requests) {
    type.children.push_back(
        {Format("field{}", type.children.size()), EngineType(request.rule.type)});
  }
  type.children.insert(type.children.end(), {{"rule", {}}, {"reason", {}}});
  return type;
}

}  // namespace

bool JunkIds::Blocks(const values::Cell& cell, Kind kind) {
  const std::string digits = kind == Kind::kVarchar ? "" : FormatDecimal(cell.integer, 0);
  std::string_view id = Trim(kind == Kind::kVarchar ? cell.text : digits);
  while (id.size() >= 2 && (id.front() == '"' || id.front() == '\'') && id.back() == id.front()) {
    id = Trim(id.substr(1, id.size() - 2));
  }
  const bool is_junk = std::ranges::any_of(ids_, [&](const std::string& junk) {
    return junk.size() == id.size() && EqualsIgnoringCase(junk, id);
  });
  if (is_junk) ++blocked_;
  return is_junk;
}

DecodeFunction::DecodeFunction(const std::vector<values::FieldRequest>& requests,
                               std::vector<std::shared_ptr<JunkIds>> junk,
                               files::ReadOptions options)
    : RowFunction({.parameters = {{}, {}, {}}, .result = DecodedType(requests)}),
      requests_(requests),
      junk_(std::move(junk)),
      options_(std::move(options)),
      decoders_([requests] { return std::make_unique<values::Decoder>(requests, true); }) {}

void DecodeFunction::Run(const sql::Batch& arguments, sql::VectorWriter& result) {
  const sql::Vector& data = arguments[0];
  const sql::Vector& problems = arguments[2];
  DialectReader dialects(arguments[1], options_);
  const Pool<values::Decoder>::Loan decoder = decoders_.Borrow();
  const size_t count = junk_.size();
  values::DecodedRecord unreadable{std::vector<values::Cell>(count), "parse"};

  for (size_t row = 0; row < arguments.rows(); ++row) {
    const values::DecodedRecord* record = &unreadable;
    if (problems.IsNull(row)) {
      record = &decoder->Decode(data.IsNull(row) ? "" : data.Text(row), dialects.At(row));
    } else {
      unreadable.reason = problems.Text(row);
    }
    for (size_t i = 0; i < count; ++i)
      WriteCell(result.child(i), row, record->cells[i], junk_[i].get());
    result.child(count).SetTextOrNull(row, record->rule);
    result.child(count + 1).SetTextOrNull(row, record->reason);
  }
}

std::map<std::string, values::UnreadField> DecodeFunction::UnreadFields() const {
  std::map<std::string, values::UnreadField> fields = unread_in_tasks_;
  for (const auto& decoder : decoders_.all())
    values::MergeUnreadFields(fields, decoder->UnreadFields());
  return fields;
}

CastFunction::CastFunction(const values::CastRule& rule, std::shared_ptr<JunkIds> junk,
                           files::ReadOptions options)
    : RowFunction({.parameters = {{}, {}},
                   .result = {.kind = Kind::kStruct,
                              .children = {{"value", EngineType(rule.type)}, {"problem", {}}}}}),
      rule_(rule),
      junk_(std::move(junk)),
      options_(std::move(options)),
      casters_([rule] { return std::make_unique<values::Caster>(rule); }) {}

void CastFunction::Run(const sql::Batch& arguments, sql::VectorWriter& result) {
  DialectReader dialects(arguments[1], options_);
  const Pool<values::Caster>::Loan caster = casters_.Borrow();
  values::Cell cell;
  std::string problem;
  for (size_t row = 0; row < arguments.rows(); ++row) {
    problem.clear();
    if (arguments[0].IsNull(row) ||
        !caster->Cast(arguments[0].Text(row), dialects.At(row), cell, problem)) {
      cell.is_null = true;
    }
    WriteCell(result.child(0), row, cell, junk_.get());
    result.child(1).SetTextOrNull(row, problem);
  }
}

}  // namespace podium::silver
