#include "tables/lake/write/partitioner.h"

#include <algorithm>
#include <compare>
#include <map>
#include <mutex>

#include "base/text.h"
#include "base/time.h"
#include "io/sql/function.h"
#include "io/sql/sql_text.h"
#include "tables/lake/types/types.h"

namespace podium::lake {
namespace {

constexpr int64_t kDayOf1900 = -25'567;
constexpr int64_t kDayOf2100 = 47'482;

bool IsStrayTime(const iceberg::Type& type, const iceberg::Literal& value) {
  const auto* number = std::get_if<int64_t>(&value);
  const bool is_instant =
      type.kind == iceberg::Kind::kTimestamp || type.kind == iceberg::Kind::kTimestampTz;
  if (number == nullptr || (!is_instant && type.kind != iceberg::Kind::kDate)) return false;
  const int64_t day = is_instant ? FloorDiv(*number, kDay) : *number;
  return day < kDayOf1900 || day >= kDayOf2100;
}

/// Unlike `<`, orders NaN and tells the two zeros apart.
struct TotalOrder {
  bool operator()(const iceberg::Partition& left, const iceberg::Partition& right) const {
    return std::ranges::lexicographical_compare(left, right, [](const auto& a, const auto& b) {
      const auto* real_a = std::get_if<double>(&a);
      const auto* real_b = std::get_if<double>(&b);
      return real_a && real_b ? std::is_lt(std::strong_order(*real_a, *real_b)) : a < b;
    });
  }
};

struct Partitioner {
  void Run(const sql::Batch& arguments, sql::VectorWriter& result) {
    std::map<iceberg::Partition, int, TotalOrder> seen;  // Spares taking the lock for each row.
    iceberg::Partition partition(sources.size());
    for (size_t row = 0; row < arguments.rows(); ++row) {
      if (!Transform(arguments, row, partition)) {
        result.SetInteger(row, kOverflowPartition);
        continue;
      }
      auto known = seen.find(partition);
      if (known == seen.end()) known = seen.emplace(partition, Number(partition)).first;
      result.SetInteger(row, known->second);
    }
  }

  bool Transform(const sql::Batch& arguments, size_t row, iceberg::Partition& partition) const {
    for (size_t i = 0; const auto& [type, transform] : sources) {
      const iceberg::Literal value = ReadLiteral(arguments[i], row);
      if (IsStrayTime(type, value)) return false;
      partition[i++] = transform.Apply(type, value);
    }
    return true;
  }

  int Number(const iceberg::Partition& partition) {
    const std::scoped_lock lock(mutex);
    if (const auto known = numbers.find(partition); known != numbers.end()) return known->second;
    if (found.size() >= limit) return kOverflowPartition;
    found.push_back(partition);
    return numbers[partition] = static_cast<int>(found.size()) - 1;
  }

  size_t limit;
  std::vector<iceberg::Partition>& found;
  std::vector<std::pair<iceberg::Type, iceberg::Transform>> sources;
  std::mutex mutex;
  std::map<iceberg::Partition, int, TotalOrder> numbers;
};

}  // namespace

Result<std::string> NumberPartitions(sql::Engine& engine, const iceberg::PartitionSpec& spec,
                                     const iceberg::Schema& schema, size_t limit,
                                     std::vector<iceberg::Partition>& found) {
  const auto partitioner = std::make_shared<Partitioner>(limit, found);
  sql::RowFunction::Signature signature{.result = {sql::Kind::kInteger}};
  const std::string columns = JoinEach(spec.fields, ", ", [&](const auto& field) {
    const iceberg::Field& column = *schema.FindById(field.source_id);
    partitioner->sources.emplace_back(column.type, field.transform);
    signature.parameters.push_back(EngineType(column.type));
    return sql::QuoteName(column.name);
  });
  const auto run = std::bind_front(&Partitioner::Run, partitioner);
  return PODIUM_TRY(sql::DefineLambda(engine, signature, run)) + "(" + columns + ")";
}

}  // namespace podium::lake
