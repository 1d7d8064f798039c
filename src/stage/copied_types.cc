#include "stage/copied_types.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "engine/sql_text.h"
#include "engine/sql_tokens.h"
#include "engine/value_text.h"
#include "lake/views.h"
#include "stage/inputs.h"

namespace podium::stage {
namespace {

using lake::DeclaredTypes;
using TypesOf = std::function<Result<DeclaredTypes>(const lake::TableName&)>;

Result<DeclaredTypes> Gather(const project::Project& project, const lake::TableName& node,
                             const TypesOf& types_of) {
  DeclaredTypes types;
  if (const project::SilverSpec* table = project.FindSilver(node)) {
    for (const project::EnrichSpec& enrich : table->enrich) {
      const DeclaredTypes source = PODIUM_TRY(types_of(enrich.from));
      for (const auto& copy : enrich.columns) types.Copy(source, copy.column, copy.as);
    }
  } else if (const project::FeatureSpec* group = project.FindFeatures(node)) {
    for (const project::AttributeSpec& attributes : group->attributes) {
      const DeclaredTypes source = PODIUM_TRY(types_of(attributes.from));
      for (const auto& copy : attributes.columns) types.Copy(source, copy.column.name, copy.as);
    }
  }
  return types;
}

}  // namespace

Result<DeclaredTypes> CopiedTypes(engine::Engine& engine, const project::Project& project,
                                  const lake::TableName& node) {
  return Gather(project, node, [&](const lake::TableName& source) {
    return DeclaredTypes::Of(engine, lake::QuoteTable(source));
  });
}

Result<void> DeclareCopiedTypes(const Context& context, lake::TableWriter& table,
                                std::vector<lake::TableWriter*> companions) {
  const lake::TableName& node = table.name();
  if (context.project.FindModel(node) != nullptr) return {};
  const auto types_of = [&](const lake::TableName& source) -> Result<DeclaredTypes> {
    if (context.project.FindView(source) == nullptr) {
      return DeclaredTypes::Of(*PODIUM_TRY(context.lake.Get(source)));
    }
    PODIUM_TRY(Expose(context.project, context.lake, {&source, 1}));
    return DeclaredTypes::Of(context.engine(), lake::QuoteTable(source));
  };
  const std::string json = PODIUM_TRY(Gather(context.project, node, types_of)).ToJson();
  companions.push_back(&table);
  for (lake::TableWriter* writer : companions) {
    if (writer == nullptr || writer->name().space != node.space) continue;
    if (writer->Property(lake::kDeclaredTypesProperty) != json) {
      writer->SetProperty(lake::kDeclaredTypesProperty, json);
    }
  }
  return {};
}

Result<project::Sql> WithAttributeTypes(engine::Engine& engine, const project::FeatureSpec& group,
                                        const std::vector<engine::Column>& values,
                                        project::Sql expression) {
  const std::string written = expression.text;
  const std::vector<engine::Token> tokens = engine::Tokenize(written);
  for (const project::AttributeSpec& attributes : group.attributes) {
    for (const auto& [column, as] : attributes.columns) {
      const bool is_named = std::ranges::any_of(
          tokens, [&](const engine::Token& token) { return EqualsIgnoringCase(token.Name(), as); });
      // A wider number has the same value.
      if (!is_named || engine::IsNumber(engine::FindColumn(values, as)->type.kind)) continue;
      DeclaredTypes type;
      type.Copy(PODIUM_TRY(DeclaredTypes::Of(engine, lake::QuoteTable(attributes.from))),
                column.name, as);
      const std::string name = engine::QuoteName(as);
      const std::string restored = type.RestoreValue(as, name);
      if (restored == name) continue;
      // The lambda's parameter hides the stored column.
      expression.text = Format("list_transform([{}], lambda {}: {})[1]", restored, name,
                               engine::Enclose(expression.text));
    }
  }
  return expression;
}

}  // namespace podium::stage
