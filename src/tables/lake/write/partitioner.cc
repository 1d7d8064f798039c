#include "tables/lake/write/partitioner.h"

#include <algorithm>
#include <compare>

#include "base/time.h"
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

sql::RowFunction::Signature SignatureFor(const iceberg::PartitionSpec& spec,
                                         const iceberg::Schema& schema) {
  sql::RowFunction::Signature signature{.result = {sql::Kind::kInteger}};
  for (const iceberg::PartitionField& field : spec.fields) {
    signature.parameters.push_back(EngineType(schema.FindById(field.source_id)->type));
  }
  return signature;
}

}  // namespace

bool Partitioner::TotalOrder::operator()(const iceberg::Partition& left,
                                         const iceberg::Partition& right) const {
  return std::ranges::lexicographical_compare(left, right, [](const auto& a, const auto& b) {
    const auto* real_a = std::get_if<double>(&a);
    const auto* real_b = std::get_if<double>(&b);
    return real_a && real_b ? std::is_lt(std::strong_order(*real_a, *real_b)) : a < b;
  });
}

Partitioner::Partitioner(const iceberg::PartitionSpec& spec, const iceberg::Schema& schema,
                         size_t limit)
    : RowFunction(SignatureFor(spec, schema)), limit_(limit) {
  for (const iceberg::PartitionField& field : spec.fields) {
    sources_.push_back({schema.FindById(field.source_id)->type, field.transform});
  }
}

void Partitioner::Run(const sql::Batch& arguments, sql::VectorWriter& result) {
  std::map<iceberg::Partition, int, TotalOrder> seen;
  iceberg::Partition partition(sources_.size());
  for (size_t row = 0; row < arguments.rows(); ++row) {
    if (!Transform(arguments, row, partition)) {
      result.SetInteger(row, kOverflow);
      continue;
    }
    auto known = seen.find(partition);
    if (known == seen.end()) known = seen.emplace(partition, Number(partition)).first;
    result.SetInteger(row, known->second);
  }
}

bool Partitioner::Transform(const sql::Batch& arguments, size_t row,
                            iceberg::Partition& partition) const {
  for (size_t i = 0; i < sources_.size(); ++i) {
    const iceberg::Literal value = ReadLiteral(arguments[i], row);
    if (IsStrayTime(sources_[i].type, value)) return false;
    partition[i] = sources_[i].transform.Apply(sources_[i].type, value);
  }
  return true;
}

int Partitioner::Number(const iceberg::Partition& partition) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = numbers_.find(partition); known != numbers_.end()) return known->second;
  if (found_.size() >= limit_) return kOverflow;
  found_.push_back(partition);
  return numbers_[partition] = static_cast<int>(found_.size()) - 1;
}

}  // namespace podium::lake
