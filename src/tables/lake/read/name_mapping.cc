#include "tables/lake/read/name_mapping.h"

#include "tables/iceberg/json.h"

namespace podium::lake {
namespace {

void AddFields(const iceberg::Json& fields, NameMapping& mapping) {
  for (const iceberg::Json& field : fields.Items()) {
    if (const iceberg::Json id = field.Peek("field-id"); id.exists()) {
      mapping.names[id.Int()] = field.Peek("names").Each(&iceberg::Json::String);
    }
    AddFields(field.Peek("fields"), mapping);
  }
}

}  // namespace

Result<std::shared_ptr<const NameMapping>> ReadNameMapping(const iceberg::TableMetadata& table) {
  const auto property = table.properties.find("schema.name-mapping.default");
  if (property == table.properties.end()) return nullptr;
  auto mapping = std::make_shared<NameMapping>();
  const Result<void> read = iceberg::ReadJson(property->second, [&](iceberg::Json& root) {
    AddFields(root.is_array() ? root : root.Peek("fields"), *mapping);
  });
  if (!read) return Within("its name mapping", read.error());
  return mapping;
}

}  // namespace podium::lake
