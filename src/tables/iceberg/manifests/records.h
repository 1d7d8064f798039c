#pragma once

// Reads and writes, as Avro, the records that layout.h describes. `tuple` is the fields of the
// manifest's partition; a manifest list has none.

#include <algorithm>
#include <span>

#include "tables/iceberg/avro/decoder.h"
#include "tables/iceberg/avro/encoder.h"
#include "tables/iceberg/bounds.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/manifests/layout.h"

namespace podium::iceberg {

template <typename T>
concept MetricMap = requires { typename T::mapped_type; };

template <typename T>
concept ListValue = std::same_as<T, std::vector<typename T::value_type>>;

template <typename T>
concept OptionalValue = std::same_as<T, std::optional<typename T::value_type>>;

struct RecordReader {
  avro::Decoder& in;
  std::span<const Field> tuple;

  /// A null, and a field that the file lacks, leave their member as it is.
  template <typename T>
  void Read(const avro::Node& declared, T& value, Kind kind = Kind::kStruct) {
    const avro::Node& type = in.Resolve(declared);
    if (type.kind == avro::Node::Kind::kNull) return;
    if constexpr (OptionalValue<T>) {
      Read(type, value.emplace(), kind);
    } else if constexpr (std::same_as<T, bool>) {
      value = kind == Kind::kBoolean ? in.Primitive(type) != Literal(false) : in.Long(type) != 0;
    } else if constexpr (std::is_scalar_v<T>) {
      const int64_t number = in.Long(type).value_or(0);
      if (kind == Kind::kInt && !std::in_range<int>(number)) in.Reject("an int is out of range");
      value = static_cast<T>(number);
    } else if constexpr (std::same_as<T, std::string>) {
      value = in.Bytes(type).value_or("");
    } else if constexpr (std::same_as<T, NoKey>) {
      if (in.Bytes(type) > "") in.Reject("encrypted files are not supported", Code::kUnsupported);
    } else if constexpr (std::same_as<T, Partition>) {
      value = ReadPartition(type);
    } else if constexpr (MetricMap<T>) {
      in.Items(type, [&](const avro::Node& pair) { ReadMetric(pair, value, kind); });
    } else if constexpr (ListValue<T>) {
      in.Items(type, [&](const avro::Node& item) {
        Read(item, value.emplace_back(), kind);
        const bool is_too_long = kind == Kind::kStruct && value.size() > avro::kMaxSchemaNodes;
        if (is_too_long) in.Reject("too many partition fields");
      });
    } else {
      in.Fields(type, [&](int id, const avro::Node& field) {
        bool is_known = false;
        VisitFields(value, kNewestFormatVersion, [&](const Slot& slot, auto& member) {
          if (slot.id != id) return;
          is_known = true;
          Read(field, member, slot.kind);
        });
        if (!is_known) in.Skip(field);
      });
    }
  }

  /// A record that holds a column's id and then its value.
  template <typename T>
  void ReadMetric(const avro::Node& pair, std::map<int, T>& metric, Kind kind) {
    if (pair.kind != avro::Node::Kind::kRecord || pair.children.size() != 2) {
      return in.Reject("a column metric is not a key and a value");
    }
    std::optional<int> column;
    std::optional<T> value;
    Read(*pair.children[0].node, column, Kind::kInt);
    Read(*pair.children[1].node, value, kind);
    if (column && value) metric.emplace_hint(metric.end(), *column, *std::move(value));
  }

  Partition ReadPartition(const avro::Node& record) {
    Partition partition(tuple.size());
    size_t position = 0;
    size_t found = 0;
    in.Fields(record, [&](int id, const avro::Node& type) {
      // The oldest writers gave these fields no ids.
      const size_t index =
          id < 0 ? position : std::ranges::find(tuple, id, &Field::id) - tuple.begin();
      ++position;
      if (index >= tuple.size()) {
        in.Skip(type);
        return;
      }
      partition[index] = in.Primitive(type);
      ++found;
    });
    if (found != tuple.size()) in.Reject("a partition lacks a field of its spec");
    return partition;
  }
};

struct RecordWriter {
  int format_version;
  std::span<const Field> tuple;
  avro::Encoder out;

  template <typename T>
  void Write(T& value, Kind kind = Kind::kStruct) {
    using Plain = std::remove_const_t<T>;
    if constexpr (OptionalValue<Plain>) {
      PODIUM_CHECK(value.has_value());
      Write(*value, kind);
    } else if constexpr (std::is_scalar_v<T>) {
      const auto number = static_cast<int64_t>(value);
      kind == Kind::kBoolean ? out.Bool(number != 0) : out.Long(number);
    } else if constexpr (std::same_as<Plain, std::string>) {
      out.Bytes(value);
    } else if constexpr (std::same_as<Plain, Partition>) {
      for (size_t i = 0; i < tuple.size(); ++i) WritePartitionValue(tuple[i].type, value[i]);
    } else if constexpr (MetricMap<Plain>) {
      out.Items(value, [&](const auto& entry) {
        out.Long(entry.first);
        Write(entry.second, kind);
      });
    } else if constexpr (ListValue<Plain>) {
      out.Items(value, [&](const auto& item) { Write(item, kind); });
    } else if constexpr (!std::same_as<Plain, NoKey>) {
      VisitFields(value, format_version, [&](const Slot& slot, auto& member) {
        if (slot.presence == Slot::kRequired || out.Optional(IsPresent(member)))
          Write(member, slot.kind);
      });
    }
  }

  /// The Avro schema that `Write` follows for records like `record`.
  std::string Schema(std::string_view name, auto record) const {
    return avro::RecordSchema(name, TypeOf(Slot{.kind = Kind::kStruct}, record).fields);
  }

  template <typename T>
  Type TypeOf(const Slot& slot, T& value) const {
    Type type{.kind = slot.kind};
    if constexpr (std::same_as<T, Partition>) {
      type.fields.assign(tuple.begin(), tuple.end());
    } else if constexpr (MetricMap<T>) {
      return {.kind = Kind::kMap,
              .fields = {{slot.key_id, "key", {Kind::kInt}, true},
                         {slot.key_id + 1, "value", type, true}}};
    } else if constexpr (ListValue<T>) {
      return {.kind = Kind::kList,
              .fields = {{slot.id + 1, "element", TypeOf(slot, value.emplace_back()), true}}};
    } else if constexpr (requires { VisitFields(value, 0, [](const Slot&, auto&) {}); }) {
      VisitFields(value, format_version, [&](const Slot& part, auto& member) {
        type.fields.push_back(
            {part.id, part.name, TypeOf(part, member), part.presence == Slot::kRequired});
      });
    }
    return type;
  }

  /// Empty lists and maps are written as null.
  static bool IsPresent(const auto& value) {
    if constexpr (requires { value.has_value(); }) return value.has_value();
    if constexpr (requires { value.empty(); }) return !value.empty();
    return false;
  }

  void WritePartitionValue(const Type& type, const Literal& value) {
    if (!out.Optional(!std::holds_alternative<std::monostate>(value))) return;
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      out.Long(*integer);
    } else if (const auto* unscaled = std::get_if<Int128>(&value)) {
      out.Fixed(ToBigEndian(*unscaled, avro::DecimalBytes(type.precision)));
    } else if (type.kind == Kind::kString || type.kind == Kind::kBinary) {
      out.Bytes(std::get<std::string>(value));
    } else {
      out.Fixed(EncodeLiteral(type, value));
    }
  }
};

}  // namespace podium::iceberg
