#pragma once

// The JSON Schemas of the console's routes, for /openapi.json.

#include <string>

namespace podium::console {

std::string StatusSchema();
std::string LineageSchema();
std::string RunsSchema();
std::string HealthSchema();
std::string SchemasSchema();
std::string TablesSchema();
std::string DescriptionSchema();
std::string HistorySchema();
std::string FilesSchema();
std::string RowsSchema();
std::string QuarantineSchema();
std::string RecordsSchema();
std::string PeopleSchema();
std::string PersonSchema();
std::string SqlRequestSchema();
std::string SqlResultSchema();

}  // namespace podium::console
