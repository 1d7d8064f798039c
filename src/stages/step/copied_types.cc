#include "stages/step/copied_types.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/analysis/sql_tokens.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/step/inputs.h"
#include "tables/lake/types/types.h"
#include "tables/lake/views.h"

namespace podium::step {
namespace {

using lake::DeclaredTypes;
using TypesOf = std::function<Result<DeclaredTypes>(const lake::TableName&)>;

TypesOf KnownTo(sql::Engine& engine) {
  return [&engine](const lake::TableName& table) {
    return DeclaredTypes::Of(engine, lake::QuoteTable(table));
  };
}

bool HoldsText(const sql::Type& type) {
  return type.kind == sql::Kind::kVarchar ||
         std::ranges::any_of(type.children,
                             [](const auto& child) { return HoldsText(child.type); });
}

/// The types of a feature group's stored `columns`. Its `sql` values among them form no cycle.
struct GroupTypes {
  sql::Engine& engine;
  const project::FeatureSpec& group;
  const std::vector<sql::Column>& columns;
  TypesOf types_of;
  sql::Relation source;  ///< The group's, with its declared types.

  /// Empty unless it is a `sql` or `last` value whose stored text has another order than its type.
  [[nodiscard]] Result<DeclaredTypes> Of(const project::FeatureValue& value) const {
    DeclaredTypes type;
    if (!IsComputedText(value)) return type;
    const DeclaredTypes given = PODIUM_TRY(DeclaredTypes::Of(engine, PODIUM_TRY(Computed(value))));
    if (!given.SortsAsStored("computed") && !given.IsEncoded("computed")) {
      type.Copy(given, "computed", value.name);
    }
    return type;
  }

  /// Has the value as `computed`, before it is stored.
  [[nodiscard]] Result<sql::Relation> Computed(const project::FeatureValue& value) const {
    const std::string& written = value.argument->text;
    sql::Relation rows = sql::EmptyRelation(columns);
    std::string expression;
    if (value.aggregate == project::Aggregate::kSql) {
      expression = sql::Enclose(PODIUM_TRY(Restore(written)));
    } else {
      // A column keeps its type, but an expression reads the stored ones.
      const std::vector<sql::Column> theirs = PODIUM_TRY(engine.Describe(source.SelectAll()));
      const bool is_column = sql::FindColumn(theirs, written) != nullptr;
      rows = is_column ? source : sql::EmptyRelation(lake::AsStored(theirs));
      expression = "[" + (is_column ? sql::QuoteName(written) : sql::Enclose(written)) + "]";
    }
    return PODIUM_RELATION("SELECT {expression} AS computed FROM {rows}", expression, rows);
  }

  /// That of the attribute or value `name`, if it is stored as another.
  [[nodiscard]] Result<DeclaredTypes> OfName(const std::string& name) const {
    DeclaredTypes type;
    const sql::Column* stored = sql::FindColumn(columns, name);
    // A wider number has the same value.
    if (stored == nullptr || sql::IsNumber(stored->type.kind)) return type;
    const auto value = std::ranges::find(group.values, stored->name, &project::FeatureValue::name);
    if (value != group.values.end()) return Of(*value);
    for (const project::AttributeSpec& attributes : group.attributes) {
      for (const auto& [column, as] : attributes.columns) {
        if (as == stored->name) type.Copy(PODIUM_TRY(types_of(attributes.from)), column.name, as);
      }
    }
    return type;
  }

  /// `written`, with a cast at each mention of such a column. A lambda that hid the column would be
  /// shorter, but DuckDB's TRY looks past lambdas.
  [[nodiscard]] Result<std::string> Restore(const std::string& written) const {
    std::string expression = written;
    const auto facts = sql::AnalyzeExpression(engine, written).value_or(sql::SqlFacts());
    const std::vector<sql::Token> tokens = sql::Tokenize(written);
    for (size_t i = tokens.size(); i-- > 0;) {
      const sql::Token& token = tokens[i];
      // The parser takes the column in `name.lower()` for a schema.
      const bool starts_path =
          i + 1 < tokens.size() && tokens[i + 1].Is(".") && (i == 0 || !tokens[i - 1].Is("."));
      if (!starts_path &&
          !std::ranges::contains(facts.columns, token.offset, &sql::Mention::offset))
        continue;
      const std::string text(token.text);
      const std::string restored =
          PODIUM_TRY(OfName(token.Name())).RestoreValue(token.Name(), text);
      if (restored != text) expression.replace(token.offset, text.size(), "(" + restored + ")");
    }
    return expression;
  }

  [[nodiscard]] bool IsComputedText(const project::FeatureValue& value) const {
    const sql::Column* stored = sql::FindColumn(columns, value.name);
    return (value.aggregate == project::Aggregate::kSql ||
            value.aggregate == project::Aggregate::kLast) &&
           stored != nullptr && HoldsText(stored->type);
  }
};

Result<DeclaredTypes> Gather(sql::Engine& engine, const project::Project& project,
                             const lake::TableName& node, const std::vector<sql::Column>& columns,
                             const TypesOf& types_of, const sql::Relation& source = {}) {
  DeclaredTypes types;
  if (const project::SilverSpec* table = project.FindSilver(node)) {
    for (const project::EnrichSpec& enrich : table->enrich) {
      const DeclaredTypes theirs = PODIUM_TRY(types_of(enrich.from));
      for (const auto& copy : enrich.columns) types.Copy(theirs, copy.column, copy.as);
    }
  } else if (const project::FeatureSpec* group = project.FindFeatures(node)) {
    for (const project::AttributeSpec& attributes : group->attributes) {
      const DeclaredTypes theirs = PODIUM_TRY(types_of(attributes.from));
      for (const auto& copy : attributes.columns) types.Copy(theirs, copy.column.name, copy.as);
    }
    const GroupTypes own{engine, *group, columns, types_of,
                         source.empty() ? lake::QuoteTable(group->from) : source};
    for (const project::FeatureValue& value : group->values) {
      types.Copy(PODIUM_TRY(own.Of(value)), value.name, value.name);
    }
  }
  return types;
}

}  // namespace

Result<DeclaredTypes> CopiedTypes(sql::Engine& engine, const project::Project& project,
                                  const lake::TableName& node,
                                  const std::vector<sql::Column>& columns) {
  return Gather(engine, project, node, columns, KnownTo(engine));
}

Result<void> DeclareCopiedTypes(const Context& context, lake::TableWriter& table,
                                std::vector<lake::TableWriter*> companions) {
  const lake::TableName& node = table.name();
  if (context.project.FindModel(node) != nullptr) return {};
  const auto types_of = [&](const lake::TableName& name) -> Result<DeclaredTypes> {
    if (context.project.FindView(name) == nullptr) {
      return DeclaredTypes::Of(*PODIUM_TRY(context.lake.Get(name)));
    }
    PODIUM_TRY(Expose(context.project, context.lake, {&name, 1}));
    return DeclaredTypes::Of(context.engine(), lake::QuoteTable(name));
  };
  std::vector<sql::Column> columns;
  sql::Relation source;
  if (const project::FeatureSpec* group = context.project.FindFeatures(node)) {
    const lake::TablePtr events = PODIUM_TRY(context.lake.Get(group->from));
    source = PODIUM_TRY(lake::AsDeclared(*events, sql::EmptyRelation(events->columns())));
    columns =
        table.published() != nullptr && !table.ChangesColumns()
            ? table.published()->columns()
            : PODIUM_TRY(context.engine().Describe(PODIUM_TRY(table.ScanStaged()).SelectAll()));
  }
  const std::string json =
      PODIUM_TRY(Gather(context.engine(), context.project, node, columns, types_of, source))
          .ToJson();
  companions.push_back(&table);
  for (lake::TableWriter* writer : companions) {
    if (writer == nullptr || writer->name().space != node.space) continue;
    if (writer->Property(lake::kDeclaredTypesProperty) != json) {
      writer->SetProperty(lake::kDeclaredTypesProperty, json);
    }
  }
  return {};
}

bool ReadsSourceTypes(const project::FeatureSpec& group) {
  for (const project::FeatureValue& value : group.values) {
    if (value.aggregate != project::Aggregate::kSql) continue;
    const std::string text = ToLower(value.argument->text);
    for (const project::FeatureValue& other : group.values) {
      if (other.aggregate == project::Aggregate::kLast && text.contains(ToLower(other.name)))
        return true;
    }
  }
  return false;
}

Result<project::Sql> WithAttributeTypes(sql::Engine& engine, const project::FeatureSpec& group,
                                        const std::vector<sql::Column>& values,
                                        project::Sql expression) {
  const GroupTypes types{engine, group, values, KnownTo(engine), lake::QuoteTable(group.from)};
  expression.text = PODIUM_TRY(types.Restore(expression.text));
  return expression;
}

}  // namespace podium::step
