#include <algorithm>
#include <array>

#include "base/text.h"
#include "tables/iceberg/evolution.h"

namespace podium::iceberg {
namespace {

bool IsTimeUnit(const Transform& transform) {
  using enum Transform::Kind;
  return transform.kind == kYear || transform.kind == kMonth || transform.kind == kDay ||
         transform.kind == kHour;
}

bool ClashesWithColumn(const PartitionField& field, const Schema& schema) {
  const Field* column = schema.Find(field.name);
  if (column == nullptr) return false;
  const bool may_share_name = field.transform.kind == Transform::Kind::kIdentity ||
                              field.transform.kind == Transform::Kind::kVoid;
  return !may_share_name || column->id != field.source_id;
}

/// Lengthens the name of `field` until it is neither a column's nor that of one of `others`.
void MakeNameUnique(PartitionField& field, const Schema& schema,
                    std::span<const PartitionField> others) {
  const auto is_taken = [&] {
    return ClashesWithColumn(field, schema) || std::ranges::any_of(others, [&](const auto& other) {
             return other.field_id != field.field_id && other.name == field.name;
           });
  };
  if (is_taken() && field.transform.width > 0) field.name += Format("_{}", field.transform.width);
  while (is_taken()) field.name += Format("_{}", field.field_id);
}

std::vector<PartitionField> FieldsOfAllSpecs(const TableMetadata& table) {
  std::vector<PartitionField> fields;
  for (const PartitionSpec& spec : table.specs) {
    // The default spec goes first, so that its names are the ones reused.
    fields.insert(spec.id == table.default_spec_id ? fields.begin() : fields.end(),
                  spec.fields.begin(), spec.fields.end());
  }
  return fields;
}

std::string UsualName(const PartitionTerm& term) {
  // In the order of `Transform::Kind`.
  constexpr std::array kSuffixes = {"",       "_bucket", "_trunc", "_year",
                                    "_month", "_day",    "_hour",  "_null"};
  return term.column + kSuffixes.at(std::to_underlying(term.transform.kind));
}

Result<int> SourceId(const Schema& schema, const PartitionTerm& term) {
  const Field* column = schema.Find(term.column);
  if (column == nullptr) {
    std::vector<std::string> names;
    names.reserve(schema.fields.size());
    for (const Field& field : schema.fields) names.push_back(field.name);
    return Fail(Code::kInvalidProject,
                Format("cannot partition by `{}`: there is no such column", term.column),
                DidYouMean(term.column, names));
  }
  if (!term.transform.Accepts(column->type)) {
    return Fail(Code::kInvalidProject,
                Format("cannot partition by `{}`: {} does not apply to type {}", term.column,
                       term.transform.ToString(), TypeName(column->type)),
                "choose another column or transform");
  }
  return column->id;
}

bool Repeats(const PartitionField& field, std::span<const PartitionField> earlier) {
  return std::ranges::any_of(earlier, [&](const PartitionField& other) {
    return other.source_id == field.source_id &&
           (other.transform == field.transform ||
            (IsTimeUnit(other.transform) && IsTimeUnit(field.transform)));
  });
}

}  // namespace

void RenameClashingFields(TableMetadata& table) {
  const Schema& schema = table.CurrentSchema();
  for (PartitionSpec& spec : table.specs) {
    for (PartitionField& field : spec.fields) {
      if (ClashesWithColumn(field, schema)) MakeNameUnique(field, schema, FieldsOfAllSpecs(table));
    }
  }
}

Result<std::vector<PartitionField>> BindPartitioning(TableMetadata& table,
                                                     std::span<const PartitionTerm> terms) {
  RenameClashingFields(table);
  const Schema& schema = table.CurrentSchema();
  std::vector<PartitionField> known = FieldsOfAllSpecs(table);
  std::vector<PartitionField> fields;
  for (const PartitionTerm& term : terms) {
    PartitionField field{.source_id = PODIUM_TRY(SourceId(schema, term)),
                         .name = UsualName(term),
                         .transform = term.transform};
    if (Repeats(field, fields)) {
      return Fail(Code::kInvalidProject, Format("the partitioning repeats `{}`", term.column),
                  "keep only the finest of its transforms");
    }
    const auto earlier = std::ranges::find_if(known, [&](const PartitionField& other) {
      return other.source_id == field.source_id && other.transform == field.transform;
    });
    if (earlier != known.end()) {
      field = *earlier;
      MakeNameUnique(field, schema, fields);
    } else {
      field.field_id = ++table.last_partition_id;
      MakeNameUnique(field, schema, known);
      known.push_back(field);
    }
    fields.push_back(std::move(field));
  }
  return fields;
}

}  // namespace podium::iceberg
