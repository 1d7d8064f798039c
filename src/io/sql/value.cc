#include "io/sql/value.h"

#include <bit>
#include <cmath>

namespace podium::sql {

bool IsReal(const Type& type) { return type.kind == Kind::kDouble || type.kind == Kind::kFloat; }

bool IsText(const Type& type) {
  return type.kind == Kind::kVarchar || type.kind == Kind::kJson || type.kind == Kind::kBlob;
}

Value Value::OfInteger(Int128 integer, const Type& type) {
  const auto real = static_cast<double>(integer);
  return {false, type.scale == 0 ? real : real / std::pow(10.0, type.scale), integer};
}

Value ReadValue(const Vector& vector, size_t row) {
  const Type& type = vector.type();
  if (vector.IsNull(row)) return {};
  if (IsText(type)) return Value::OfText(vector.Text(row));
  if (IsReal(type)) return Value::OfReal(vector.Real(row));
  if (type.children.empty()) return Value::OfInteger(vector.Integer(row), type);

  Value nested{.is_null = false};
  const auto [first, count] = type.kind == Kind::kStruct ? ItemRange{row, 1} : vector.Items(row);
  for (size_t item = first; item < first + count; ++item) {
    for (size_t child = 0; child < type.children.size(); ++child) {
      nested.parts.push_back(ReadValue(vector.child(child), item));
    }
  }
  return nested;
}

void WriteValue(const Value& value, VectorWriter& out, size_t row) {
  const Type& type = out.type();
  if (value.is_null) return out.SetNull(row);
  if (IsText(type)) return out.SetText(row, value.text);
  if (IsReal(type)) return out.SetReal(row, value.real);
  if (type.children.empty()) return out.SetInteger(row, value.integer);

  const size_t width = type.children.size();
  const size_t first =
      type.kind == Kind::kStruct ? row : out.AddItems(row, value.parts.size() / width);
  for (size_t part = 0; part < value.parts.size(); ++part) {
    WriteValue(value.parts[part], out.child(part % width), first + (part / width));
  }
}

void EncodeValue(const Value& value, const Type& type, std::string& out) {
  AppendVarint(out, value.is_null ? 0 : 1);
  if (value.is_null) return;
  if (IsText(type)) return AppendSized(out, value.text);
  if (IsReal(type)) return AppendVarint(out, std::bit_cast<int64_t>(value.real));
  if (type.children.empty()) return AppendVarint(out, value.integer);

  const size_t width = type.children.size();
  if (type.kind != Kind::kStruct) AppendVarint(out, value.parts.size() / width);
  for (size_t part = 0; part < value.parts.size(); ++part) {
    EncodeValue(value.parts[part], type.children[part % width].type, out);
  }
}

Value DecodeValue(ByteReader& in, const Type& type) {
  if (in.Varint() == 0) return {};
  if (IsText(type)) return Value::OfText(in.Sized());
  if (IsReal(type)) return Value::OfReal(std::bit_cast<double>(static_cast<int64_t>(in.Varint())));
  if (type.children.empty()) return Value::OfInteger(in.Varint(), type);

  Value nested{.is_null = false};
  for (Int128 left = type.kind == Kind::kStruct ? 1 : in.Varint(); left > 0 && in.ok(); --left) {
    for (const Column& child : type.children) nested.parts.push_back(DecodeValue(in, child.type));
  }
  return nested;
}

}  // namespace podium::sql
