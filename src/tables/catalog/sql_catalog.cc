#include "tables/catalog/sql_catalog.h"

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "io/sql/sql_format.h"

namespace podium::catalog {
namespace {

using iceberg::Swap;
using Rows = Statements::Rows;

constexpr const char* kCreateTables = R"(CREATE TABLE IF NOT EXISTS iceberg_tables (
  catalog_name VARCHAR(255) NOT NULL,
  table_namespace VARCHAR(255) NOT NULL,
  table_name VARCHAR(255) NOT NULL,
  metadata_location VARCHAR(1000),
  previous_metadata_location VARCHAR(1000),
  iceberg_type VARCHAR(5),
  PRIMARY KEY (catalog_name, table_namespace, table_name)))";

constexpr const char* kCreateNamespaces =
    R"(CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
  catalog_name VARCHAR(255) NOT NULL,
  namespace VARCHAR(255) NOT NULL,
  property_key VARCHAR(255) NOT NULL,
  property_value VARCHAR(1000),
  PRIMARY KEY (catalog_name, namespace, property_key)))";

/// The property that keeps an empty namespace in being.
constexpr const char* kExistsKey = "exists";

/// Numbers Podium's use of the catalog, and is 1 where it is absent. Its row has a catalog name of
/// its own, and ours as its namespace, so that other engines never see it.
constexpr int kFormat = 1;
constexpr const char* kFormatCatalog = "podium.format-version";

/// Which columns `iceberg_tables` has. Another program may add `iceberg_type` at any time.
enum class Layout { kMissing, kUntyped, kTyped };

Result<Layout> ReadLayout(Statements& sql) {
  const Rows columns = PODIUM_TRY(sql.ColumnsOf("iceberg_tables"));
  for (const auto& column : columns) {
    if (column[0] == "iceberg_type") return Layout::kTyped;
  }
  return columns.empty() ? Layout::kMissing : Layout::kUntyped;
}

/// The rest of a WHERE clause that leaves views out.
std::string_view OnlyTables(Layout layout) {
  return layout == Layout::kTyped ? "AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : "";
}

Result<void> CheckFormat(Statements& sql, const std::string& catalog) {
  if (PODIUM_TRY(sql.ColumnsOf("iceberg_namespace_properties")).empty()) return {};
  const Rows rows = PODIUM_TRY(sql.Run(R"(
    SELECT property_value FROM iceberg_namespace_properties
    WHERE catalog_name = ?1 AND namespace = ?2 AND property_key = 'version')",
                                       {kFormatCatalog, catalog}));
  if (rows.empty()) return {};
  return Within("cannot open the catalog",
                CheckStoredFormat(std::strtol(rows[0][0].c_str(), nullptr, 10), kFormat));
}

Result<void> CreateMissingTables(Database& database) {
  bool is_whole = false;
  const auto look = [&](Statements& sql) -> Result<void> {
    is_whole = PODIUM_TRY(ReadLayout(sql)) != Layout::kMissing &&
               !PODIUM_TRY(sql.ColumnsOf("iceberg_namespace_properties")).empty();
    return {};
  };
  PODIUM_TRY(database.Read(look));
  if (is_whole) return {};
  Result<void> created = database.Write([](Statements& sql) -> Result<void> {
    PODIUM_TRY(sql.Run(kCreateNamespaces, {}));
    PODIUM_TRY(sql.Run(kCreateTables, {}));
    return {};
  });
  // In PostgreSQL, the slower of two programs that create them fails.
  if (!created && database.Read(look) && is_whole) return {};
  return created;
}

enum class IfPresent { kKeep, kReplace };

/// Whether it wrote the property.
Result<bool> PutProperty(Statements& sql, std::string_view catalog, std::string_view space,
                         std::string_view key, std::string_view value, IfPresent rule) {
  const char* action =
      rule == IfPresent::kKeep ? "NOTHING" : "UPDATE SET property_value = excluded.property_value";
  const std::string statement = PODIUM_SQL(R"(
    INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
    VALUES (?1, ?2, ?3, ?4)
    ON CONFLICT (catalog_name, namespace, property_key) DO {action} RETURNING 1)",
                                           action);
  return !PODIUM_TRY(sql.Run(statement, {catalog, space, key, value})).empty();
}

/// Creates the namespace if need be, and tells whether it did.
Result<bool> PutNamespace(Statements& sql, const std::string& catalog, const std::string& space,
                          const SqlCatalog::Properties& properties) {
  const bool is_new =
      PODIUM_TRY(PutProperty(sql, catalog, space, kExistsKey, "true", IfPresent::kKeep));
  for (const auto& [key, value] : properties) {
    PODIUM_TRY(PutProperty(sql, catalog, space, key, value, IfPresent::kReplace));
  }
  return is_new;
}

Result<void> Move(Statements& sql, const std::string& catalog, const Swap& swap, Layout layout) {
  const char* action = swap.next.empty() ? "DELETE FROM iceberg_tables WHERE ?5 = '' AND"
                                         : "UPDATE iceberg_tables SET metadata_location = ?5, "
                                           "previous_metadata_location = metadata_location WHERE";
  const std::string_view only_tables = OnlyTables(layout);
  const std::string statement = PODIUM_SQL(R"(
    {action} catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3
      AND metadata_location = ?4 {only_tables} RETURNING 1)",
                                           action, only_tables);
  const Rows changed = PODIUM_TRY(sql.Run(
      statement, {catalog, swap.name.space, swap.name.name, swap.base.value_or(""), swap.next}));
  if (changed.size() != 1) return ChangedByAnother(swap.name);
  return {};
}

Result<void> Insert(Statements& sql, const std::string& catalog, const Swap& swap, Layout layout) {
  const char* type_column = layout == Layout::kTyped ? ", iceberg_type" : "";
  const char* type = layout == Layout::kTyped ? ", 'TABLE'" : "";
  const std::string statement = PODIUM_SQL(R"(
    INSERT INTO iceberg_tables
      (catalog_name, table_namespace, table_name, metadata_location{type_column})
    VALUES (?1, ?2, ?3, ?4{type}) ON CONFLICT DO NOTHING RETURNING 1)",
                                           type_column, type);
  const Rows inserted =
      PODIUM_TRY(sql.Run(statement, {catalog, swap.name.space, swap.name.name, swap.next}));
  if (inserted.empty()) {
    return Fail(Code::kConflict,
                Format("a table or view named `{}` already exists", swap.name.ToString()));
  }
  PODIUM_TRY(PutNamespace(sql, catalog, swap.name.space, {}));
  return {};
}

}  // namespace

Result<std::unique_ptr<SqlCatalog>> SqlCatalog::Open(std::unique_ptr<Database> database,
                                                     std::string name, Access access) {
  if (access == Access::kReadWrite) PODIUM_TRY(CreateMissingTables(*database));
  return std::unique_ptr<SqlCatalog>(new SqlCatalog(std::move(database), std::move(name)));
}

Result<iceberg::Listing> SqlCatalog::List() {
  const Rows rows = PODIUM_TRY(SelectTables("", {name_}));
  iceberg::Listing entries;
  for (const auto& row : rows) entries[{row[0], row[1]}] = row[2];
  return entries;
}

Result<std::optional<std::string>> SqlCatalog::Find(const iceberg::TableName& name) {
  const Rows rows = PODIUM_TRY(
      SelectTables("AND table_namespace = ?2 AND table_name = ?3", {name_, name.space, name.name}));
  if (rows.empty()) return std::nullopt;
  return rows[0][2];
}

Result<void> SqlCatalog::Apply(std::span<const Swap> swaps) {
  // Writers that lock rows in one order cannot deadlock.
  std::vector<Swap> ordered(swaps.begin(), swaps.end());
  std::ranges::stable_sort(ordered, {}, &Swap::name);
  return Write([&](Statements& sql) -> Result<void> {
    const Layout layout = PODIUM_TRY(ReadLayout(sql));
    if (std::ranges::any_of(ordered, [](const Swap& swap) { return !swap.base; })) {
      PODIUM_TRY(PutProperty(sql, kFormatCatalog, name_, "version", std::to_string(kFormat),
                             IfPresent::kKeep));
    }
    for (const Swap& swap : ordered) {
      PODIUM_TRY(swap.base ? Move(sql, name_, swap, layout) : Insert(sql, name_, swap, layout));
    }
    return {};
  });
}

Result<std::map<std::string, SqlCatalog::Properties>> SqlCatalog::ListNamespaces() {
  Rows rows;
  const std::scoped_lock lock(mutex_);
  PODIUM_TRY(database_->Read([&](Statements& sql) -> Result<void> {
    if (PODIUM_TRY(ReadLayout(sql)) == Layout::kMissing) return {};
    rows = PODIUM_TRY(sql.Run(R"(
      SELECT namespace, property_key, property_value FROM iceberg_namespace_properties
      WHERE catalog_name = ?1
      UNION SELECT table_namespace, 'exists', 'true' FROM iceberg_tables WHERE catalog_name = ?1)",
                              {name_}));
    return {};
  }));
  std::map<std::string, Properties> spaces;
  for (const auto& row : rows) {
    Properties& properties = spaces[row[0]];
    if (row[1] != kExistsKey) properties[row[1]] = row[2];
  }
  return spaces;
}

Result<void> SqlCatalog::CreateNamespace(const std::string& space, const Properties& properties) {
  return Write([&](Statements& sql) -> Result<void> {
    if (PODIUM_TRY(PutNamespace(sql, name_, space, properties))) return {};
    return Fail(Code::kConflict, Format("the namespace `{}` already exists", space));
  });
}

Result<void> SqlCatalog::UpdateNamespace(const std::string& space, const Properties& set,
                                         const std::vector<std::string>& removed) {
  return Write([&](Statements& sql) -> Result<void> {
    for (const std::string& key : removed) {
      PODIUM_TRY(
          sql.Run("DELETE FROM iceberg_namespace_properties "
                  "WHERE catalog_name = ?1 AND namespace = ?2 AND property_key = ?3",
                  {name_, space, key}));
    }
    PODIUM_TRY(PutNamespace(sql, name_, space, set));
    return {};
  });
}

Result<void> SqlCatalog::DropNamespace(const std::string& space) {
  return Write([&](Statements& sql) -> Result<void> {
    const Rows tables = PODIUM_TRY(sql.Run(
        "SELECT 1 FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2 LIMIT 1",
        {name_, space}));
    if (!tables.empty()) {
      return Fail(Code::kConflict, Format("the namespace `{}` is not empty", space));
    }
    PODIUM_TRY(sql.Run(
        "DELETE FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2",
        {name_, space}));
    return {};
  });
}

Result<Rows> SqlCatalog::SelectTables(std::string_view rest,
                                      std::initializer_list<std::string_view> parameters) {
  Rows rows;
  const std::scoped_lock lock(mutex_);
  PODIUM_TRY(database_->Read([&](Statements& sql) -> Result<void> {
    PODIUM_TRY(CheckFormat(sql, name_));
    const Layout layout = PODIUM_TRY(ReadLayout(sql));
    if (layout == Layout::kMissing) return {};
    const std::string_view only_tables = OnlyTables(layout);
    const std::string query = PODIUM_SQL(R"(
      SELECT table_namespace, table_name, metadata_location FROM iceberg_tables
      WHERE catalog_name = ?1 AND metadata_location IS NOT NULL {only_tables} {rest})",
                                         only_tables, rest);
    rows = PODIUM_TRY(sql.Run(query, parameters));
    return {};
  }));
  return rows;
}

Result<void> SqlCatalog::Write(const Database::Work& work) {
  const std::scoped_lock lock(mutex_);
  return database_->Write([&](Statements& sql) -> Result<void> {
    PODIUM_TRY(CheckFormat(sql, name_));
    return work(sql);
  });
}

}  // namespace podium::catalog
