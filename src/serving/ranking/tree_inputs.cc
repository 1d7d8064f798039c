#include "serving/ranking/tree_inputs.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>

#include "project/ranking_sql.h"
#include "serving/ranking/member.h"

namespace podium::serving {
namespace {

using learning::PlannedInput;

/// One input's place in each of the rows.
struct InputColumn {
  std::span<double> rows;  ///< From that place in the first.
  size_t width = 0;

  void Set(size_t item, double number) const { rows[item * width] = number; }
};

double InputOf(const sql::Value& value, bool is_category) {
  if (value.is_null || !std::isfinite(value.real)) return NAN;
  return is_category ? learning::CategoryCode(value.text) : value.real;
}

/// How one input is computed.
struct InputWriter {
  PlannedInput::Form form = PlannedInput::Form::kMember;
  bool is_category = false;
  bool reads_item = true;
  MemberPlace member;
  MemberPlace key;
  std::unique_ptr<Scorer> number;  ///< SQL has one of these two.
  std::unique_ptr<Selector> text;

  /// An item that has several keys gets the sum of theirs.
  template <typename KeyOf>
  void WriteCross(const Scope& scope, std::span<const Entity> items, const InputColumn& out,
                  KeyOf key_of) const {
    const bool is_map = member.type.kind == sql::Kind::kMap;
    const std::vector<sql::Value>& parts = member.In(scope, items.front()).parts;
    boost::unordered_flat_map<std::invoke_result_t<KeyOf, sql::Value>, double> by_key;
    by_key.reserve(parts.size());
    for (size_t i = 0; i < parts.size(); i += is_map ? 2 : 1) {
      const double amount = is_map ? InputOf(parts[i + 1], false) : 1;
      if (!parts[i].is_null && !std::isnan(amount)) by_key[key_of(parts[i])] += amount;
    }
    for (size_t i = 0; i < items.size(); ++i) {
      const sql::Value& wanted = key.In(scope, items[i]);
      double sum = is_map || wanted.is_null ? NAN : 0;
      for (const sql::Value& each :
           key.type.kind == sql::Kind::kList ? std::span(wanted.parts) : std::span(&wanted, 1)) {
        const auto found = each.is_null ? by_key.end() : by_key.find(key_of(each));
        if (found != by_key.end()) sum = (std::isnan(sum) ? 0 : sum) + found->second;
      }
      out.Set(i, sum);
    }
  }

  void WriteCross(const Scope& scope, std::span<const Entity> items, const InputColumn& out) const {
    const sql::Type& type = key.type.children.empty() ? key.type : key.type.children[0].type;
    if (type.kind == sql::Kind::kVarchar) {
      WriteCross(scope, items, out, [](const sql::Value& v) { return std::string_view(v.text); });
    } else if (sql::CanMatch(type, member.type.children[0].type) && sql::IsIntOrLong(type.kind)) {
      WriteCross(scope, items, out,
                 [](const sql::Value& v) { return static_cast<int64_t>(v.integer); });
    } else {
      WriteCross(scope, items, out, [](const sql::Value& v) { return v.real; });
    }
  }

  Result<void> Write(const Scope& scope, std::span<const Entity> items,
                     const InputColumn& out) const {
    if (form == PlannedInput::Form::kCross) {
      WriteCross(scope, items, out);
    } else if (form == PlannedInput::Form::kMember) {
      for (size_t i = 0; i < items.size(); ++i)
        out.Set(i, InputOf(member.In(scope, items[i]), is_category));
    } else if (number) {
      const Scorer::Scores numbers = PODIUM_TRY(number->Compute(scope, items));
      for (size_t i = 0; i < items.size(); ++i) out.Set(i, numbers[i].value_or(NAN));
    } else {
      const std::vector<sql::Value> texts = PODIUM_TRY(text->Compute(scope, items));
      for (size_t i = 0; i < items.size(); ++i) out.Set(i, InputOf(texts[i], true));
    }
    return {};
  }
};

class PlannedTreeInputs : public TreeInputs {
 public:
  Result<void> Add(const PlannedInput& planned, const std::vector<sql::Column>& columns,
                   RankingSql& sql) {
    inputs_.push_back(planned.input);
    InputWriter& writer = writers_.emplace_back(planned.form, planned.input.is_category);
    if (planned.form != PlannedInput::Form::kSql) {
      writer.member = *MemberPlace::Find(columns, planned.side, planned.member);
      if (!planned.key.empty()) writer.key = *MemberPlace::Find(columns, "item", planned.key);
      writer.reads_item = planned.side == "item" || !planned.key.empty();
      return {};
    }
    if (writer.is_category) {
      writer.text = PODIUM_TRY(sql.MakeSelector(planned.sql));
    } else {
      writer.number = sql.MakeScorer(planned.sql);
    }
    const SqlTraits traits = writer.text ? writer.text->traits() : writer.number->traits();
    writer.reads_item = traits.is_volatile || project::Reads(planned.sql.text, "item");
    is_quick_ &= traits.is_quick;
    return {};
  }

  [[nodiscard]] const std::vector<learning::Input>& inputs() const override { return inputs_; }
  [[nodiscard]] bool is_quick() const override { return is_quick_; }

  Result<void> Write(const Scope& scope, std::span<const Entity> items, std::span<double> rows,
                     size_t width) const override {
    PODIUM_CHECK(width >= writers_.size() && rows.size() == items.size() * width);
    if (items.empty()) return {};
    for (size_t place = width - writers_.size(); const InputWriter& writer : writers_) {
      const InputColumn out{rows.subspan(place++), width};
      PODIUM_TRY(writer.Write(scope, writer.reads_item ? items : items.first(1), out));
      if (writer.reads_item) continue;
      for (size_t i = 1; i < items.size(); ++i) out.Set(i, out.rows[0]);
    }
    return {};
  }

 private:
  std::vector<learning::Input> inputs_;
  std::vector<InputWriter> writers_;
  bool is_quick_ = true;
};

}  // namespace

Result<std::unique_ptr<TreeInputs>> TreeInputs::Make(const project::RankingSpec& spec,
                                                     RankingSql& sql) {
  auto inputs = std::make_unique<PlannedTreeInputs>();
  const std::vector<sql::Column> columns = sql.inputs().Columns();
  for (const PlannedInput& planned : PODIUM_TRY(sql.PlanInputs(spec)))
    PODIUM_TRY(inputs->Add(planned, columns, sql));
  return inputs;
}

}  // namespace podium::serving
