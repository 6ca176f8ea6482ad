#include "engine/tensors/dtypes.h"

#include <c10/util/TypeCast.h>

namespace gemscopy::engine {
namespace {

using c10::ScalarType;
using layout::Kind;

std::optional<Kind> kind_of(ScalarType dtype) {
  switch (dtype) {
    case ScalarType::Bool:
      return Kind::kBool;
    case ScalarType::Byte:
    case ScalarType::UInt16:
    case ScalarType::UInt32:
    case ScalarType::UInt64:
      return Kind::kUnsigned;
    case ScalarType::Char:
    case ScalarType::Short:
    case ScalarType::Int:
    case ScalarType::Long:
      return Kind::kSigned;
    case ScalarType::Float8_e5m2:
    case ScalarType::Half:
    case ScalarType::Float:
    case ScalarType::Double:
      return Kind::kFloat;
    case ScalarType::Float8_e4m3fn:
    case ScalarType::BFloat16:
      return Kind::kAltFloat;
    default:
      return std::nullopt;
  }
}

// aten refuses to copy uint1 to uint7 and int1 to int7.
bool is_sub_byte_integer(ScalarType dtype) {
  return (dtype >= ScalarType::UInt1 && dtype <= ScalarType::UInt7) ||
         (dtype >= ScalarType::Int1 && dtype <= ScalarType::Int7);
}

// Our kernels round a double to a narrower float through f32, as torch 2.13 does. Torch 2.16 rounds once.
bool torch_rounds_differently(ScalarType src, ScalarType dst) {
  static const bool rounds_once = static_cast<float>(c10::convert<c10::BFloat16>(1 + 0x1p-8 + 0x1p-30)) != 1;
  return rounds_once && src == ScalarType::Double && c10::isFloatingType(dst) && dst != ScalarType::Float;
}

template <class T>
plan::ElementBytes bytes_of(const c10::Scalar& value) {
  const T element = value.to<T>();
  plan::ElementBytes bytes{};
  std::memcpy(bytes.data(), &element, sizeof(T));
  return bytes;
}

}  // namespace

std::optional<int> cast_between(ScalarType src, ScalarType dst) {
  if (src == dst) return is_sub_byte_integer(src) ? std::nullopt : std::optional(layout::kRaw);
  const auto src_kind = kind_of(src), dst_kind = kind_of(dst);
  if (!src_kind || !dst_kind || torch_rounds_differently(src, dst)) return std::nullopt;
  return layout::cast_between(*src_kind, *dst_kind);
}

bool torch_saturates_e4m3() { return !c10::Float8_e4m3fn(1e6f).isnan(); }

bool is_classic(ScalarType dtype) {
  using enum ScalarType;
  return is_one_of<Bool, Byte, Char, Short, Int, Long, Half, BFloat16, Float, Double, ComplexFloat, ComplexDouble>(
      dtype);
}

bool is_number(ScalarType dtype) {
  using enum ScalarType;
  return is_classic(dtype) || is_one_of<ComplexHalf, Float8_e4m3fn, Float8_e5m2, Float8_e4m3fnuz, Float8_e5m2fnuz,
                                        Float8_e8m0fnu, UInt16, UInt32, UInt64>(dtype);
}

bool is_copyable(ScalarType dtype) {
  return is_number(dtype) || c10::isBitsType(dtype) || dtype == ScalarType::Float4_e2m1fn_x2;
}

std::optional<layout::Element> summed_element(c10::ScalarType dtype) {
  using enum layout::Kind;
  if (!is_classic(dtype) || c10::isComplexType(dtype)) return std::nullopt;
  const layout::Kind of_floats = dtype == c10::kBFloat16 ? kAltFloat : kFloat;
  const layout::Kind of_others = dtype == c10::kBool ? kBool : kUnsigned;
  return {{static_cast<int>(c10::elementSize(dtype)), c10::isFloatingType(dtype) ? of_floats : of_others}};
}

std::optional<plan::ElementBytes> element_of(const c10::Scalar& value, ScalarType dtype) {
#define GEMSCOPY_CASE(type, name) \
  case ScalarType::name:          \
    return bytes_of<type>(value);
  switch (dtype) {
    AT_FORALL_SCALAR_TYPES_WITH_COMPLEX(GEMSCOPY_CASE)
    GEMSCOPY_CASE(uint16_t, UInt16)
    GEMSCOPY_CASE(uint32_t, UInt32)
    GEMSCOPY_CASE(uint64_t, UInt64)
    default:
      return std::nullopt;
  }
#undef GEMSCOPY_CASE
}

}  // namespace gemscopy::engine
