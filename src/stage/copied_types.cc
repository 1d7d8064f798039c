#include "stage/copied_types.h"

#include "lake/declared_types.h"
#include "lake/views.h"
#include "stage/inputs.h"

namespace podium::stage {
namespace {

using lake::DeclaredTypes;

Result<DeclaredTypes> TypesOf(const Context& context, const lake::TableName& source) {
  if (context.project.FindView(source) == nullptr) {
    return DeclaredTypes::Of(*PODIUM_TRY(context.lake.Get(source)));
  }
  PODIUM_TRY(ExposeColumns(context.project, context.lake, {&source, 1}));
  return DeclaredTypes::Of(context.engine(), lake::QuoteTable(source));
}

}  // namespace

Result<void> DeclareCopiedTypes(const Context& context, const lake::TableName& node,
                                const std::vector<lake::TableWriter*>& staged) {
  DeclaredTypes types;
  if (const project::SilverSpec* table = context.project.FindSilver(node)) {
    for (const project::EnrichSpec& enrich : table->enrich) {
      const DeclaredTypes source = PODIUM_TRY(TypesOf(context, enrich.from));
      for (const auto& copy : enrich.columns) types.Copy(source, copy.column, copy.as);
    }
  } else if (const project::FeatureSpec* group = context.project.FindFeatures(node)) {
    for (const project::AttributeSpec& attributes : group->attributes) {
      const DeclaredTypes source = PODIUM_TRY(TypesOf(context, attributes.from));
      for (const auto& copy : attributes.columns) types.Copy(source, copy.column.name, copy.as);
    }
  } else {
    return {};
  }
  const std::string json = types.ToJson();
  for (lake::TableWriter* writer : staged) {
    if (writer == nullptr || writer->name().space != node.space) continue;
    if (writer->Property(lake::kDeclaredTypesProperty) != json) {
      writer->SetProperty(lake::kDeclaredTypesProperty, json);
    }
  }
  return {};
}

}  // namespace podium::stage
