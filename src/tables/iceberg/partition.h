#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tables/iceberg/schema.h"

namespace podium::iceberg {

struct Transform {
  enum class Kind { kIdentity, kBucket, kTruncate, kYear, kMonth, kDay, kHour, kVoid, kUnknown };

  Kind kind = Kind::kIdentity;
  int width = 0;         ///< The number of buckets, or the width to truncate to.
  std::string spelling;  ///< Of an unknown transform, which readers pass over and writers refuse.

  /// Reads the specification's spelling: `day`, `bucket[16]`.
  static Result<Transform> Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const;

  [[nodiscard]] bool Accepts(const Type& source) const;
  [[nodiscard]] Type ResultType(const Type& source) const;

  /// Null gives null. Called once per row written.
  [[nodiscard]] Literal Apply(const Type& source, const Literal& value) const;

  bool operator==(const Transform&) const = default;
};

/// A partition field as a user asks for it, before it has ids.
struct PartitionTerm {
  std::string column;
  Transform transform;
};

struct PartitionField {
  int source_id = 0;
  int field_id = 0;
  std::string name;
  Transform transform;
  OtherMembers other;

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;
  OtherMembers other;

  /// Whether every source column is in `schema`.
  [[nodiscard]] bool BindsTo(const Schema& schema) const;

  bool operator==(const PartitionSpec&) const = default;
};

/// A value of `type` that `transform` gave, as people read it. Bytes are in hexadecimal.
std::string ValueText(const Transform& transform, const Type& type, const Literal& value);

/// One value per field of a spec.
using Partition = std::vector<Literal>;

/// Bytes that are equal exactly when the specs and the partitions are. All NaNs are equal.
std::string PartitionKey(int spec_id, const Partition& partition);

/// The folders that show a partition, each with its closing slash: `event_time_day=2026-05-12/`.
/// Whatever the values hold, each is one short, safe folder name. Empty if unpartitioned.
std::string PartitionFolders(const PartitionSpec& spec, const Schema& schema,
                             const Partition& partition);

}  // namespace podium::iceberg
