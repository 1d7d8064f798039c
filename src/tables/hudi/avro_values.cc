#include "tables/hudi/avro_values.h"

#include <set>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/compression.h"

namespace podium::formats::hudi {
namespace {

using iceberg::avro::Decoder;
using iceberg::avro::Node;
using enum Node::Kind;

/// The type of the next value; null if it is null or damaged.
const Node* Branch(Decoder& decoder, const Node& declared) {
  const Node& type = decoder.Resolve(declared);
  return decoder.ok() && type.kind != kNull ? &type : nullptr;
}

/// Looks ahead through an array or a map. It gives 0 for one that is damaged.
size_t CountItems(Decoder& decoder, const Node& type) {
  Decoder ahead = decoder;
  size_t count = 0;
  std::set<std::string> keys;
  ahead.RawItems([&] {
    if (type.kind == kMap && !keys.insert(EscapeInvalidUtf8(ahead.RawBytes())).second) {
      ahead.Reject("a map has a key twice");
    }
    ahead.Skip(*type.children[0].node);
    ++count;
  });
  if (!ahead.ok()) decoder = ahead;
  return ahead.ok() ? count : 0;
}

void ReadItems(sql::VectorWriter& out, size_t row, Decoder& decoder, const Node& type) {
  const size_t count = CountItems(decoder, type);
  const size_t first = out.AddItems(row, count);
  size_t next = first;
  decoder.RawItems([&] {
    if (type.kind == kMap) out.child(0).SetText(next, EscapeInvalidUtf8(decoder.RawBytes()));
    ReadAvroInto(out.child(type.kind == kMap ? 1 : 0), next++, decoder, *type.children[0].node);
  });
  if (next < first + count) {
    out.AddItems(row, 0);
    for (; next < first + count; ++next) {
      if (type.kind == kMap) out.child(0).SetText(next, "");
      out.child(type.kind == kMap ? 1 : 0).SetNull(next);
    }
  }
}

void ReadSymbol(sql::VectorWriter& out, size_t row, Decoder& decoder, const Node& type) {
  const int64_t index = decoder.RawLong();
  if (index >= 0 && std::cmp_less(index, type.symbols.size())) {
    return out.SetText(row, type.symbols[index]);
  }
  decoder.Reject("an enum has no such symbol");
  out.SetNull(row);
}

/// DuckDB trusts what is in a vector: it reads out of bounds to print a time past 24:00.
bool Holds(const sql::Type& type, Int128 number) {
  const auto is_within = [&](Int128 least, Int128 most) {
    return number >= least && number <= most;
  };
  switch (type.kind) {
    case sql::Kind::kInteger:
    case sql::Kind::kDate:
      return is_within(INT32_MIN, INT32_MAX);
    case sql::Kind::kTime:
      return is_within(0, kDay);
    case sql::Kind::kDecimal: {
      Int128 limit = 1;
      for (int digit = 0; digit < type.precision; ++digit) limit *= 10;
      return is_within(1 - limit, limit - 1);
    }
    default:
      return is_within(INT64_MIN, INT64_MAX);
  }
}

void SetNumber(sql::VectorWriter& out, size_t row, Decoder& decoder, Int128 number) {
  if (Holds(out.type(), number)) return out.SetInteger(row, number);
  decoder.Reject(Format("a value is out of range for {}", out.type().ToSql()));
  out.SetNull(row);
}

void ReadPrimitive(sql::VectorWriter& out, size_t row, Decoder& decoder, const Node& type) {
  const iceberg::Literal value = decoder.Primitive(type);
  if (const auto* text = std::get_if<std::string>(&value)) {
    out.SetText(row, type.kind == kString ? EscapeInvalidUtf8(*text) : *text);
  } else if (const auto* integer = std::get_if<int64_t>(&value)) {
    SetNumber(out, row, decoder,
              Int128{*integer} * (type.logical_type.ends_with("-millis") ? 1000 : 1));
  } else if (const auto* real = std::get_if<double>(&value)) {
    out.SetReal(row, *real);
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    out.SetInteger(row, *flag ? 1 : 0);
  } else {
    SetNumber(out, row, decoder, std::get<Int128>(value));
  }
}

void AppendPrimitive(std::string& out, const iceberg::Literal& value) {
  Json json;
  if (const auto* text = std::get_if<std::string>(&value)) json = *text;
  if (const auto* integer = std::get_if<int64_t>(&value)) json = *integer;
  if (const auto* flag = std::get_if<bool>(&value)) json = *flag;
  out += json.text();
}

}  // namespace

void AppendAvroAsJson(std::string& out, Decoder& decoder, const Node& declared) {
  // Each record repeats its fields' names, though it may itself take no bytes at all.
  if (out.size() > iceberg::kMaxDecompressedBytes) {
    decoder.Reject(Format("it holds more than {} MiB", iceberg::kMaxDecompressedBytes >> 20),
                   Code::kUnsupported);
    return;
  }
  const Node* type = Branch(decoder, declared);
  if (type == nullptr || type->kind == kEnum) {
    if (type != nullptr) decoder.Skip(*type);
    out += "null";
    return;
  }
  if (type->kind < kRecord) return AppendPrimitive(out, decoder.Primitive(*type));
  const size_t start = out.size();
  const auto append = [&](std::string_view key, const Node& item) {
    if (!decoder.ok()) return;
    out += out.size() > start + 1 ? "," : "";
    if (type->kind != kArray) out += Json(key).text() + ":";
    AppendAvroAsJson(out, decoder, item);
  };
  out += type->kind == kArray ? '[' : '{';
  if (type->kind == kRecord) {
    for (const auto& field : type->children) append(field.name, *field.node);
  } else {
    decoder.RawItems(
        [&] { append(type->kind == kMap ? decoder.RawBytes() : "", *type->children[0].node); });
  }
  out += type->kind == kArray ? ']' : '}';
}

void ReadAvroInto(sql::VectorWriter& out, size_t row, Decoder& decoder, const Node& declared) {
  const Node* type = Branch(decoder, declared);
  if (type == nullptr) {
    out.SetNull(row);
  } else if (type->kind == kRecord) {
    for (size_t i = 0; i < type->children.size(); ++i) {
      ReadAvroInto(out.child(i), row, decoder, *type->children[i].node);
    }
  } else if (type->kind == kArray || type->kind == kMap) {
    ReadItems(out, row, decoder, *type);
  } else if (type->kind == kEnum) {
    ReadSymbol(out, row, decoder, *type);
  } else {
    ReadPrimitive(out, row, decoder, *type);
  }
}

}  // namespace podium::formats::hudi
