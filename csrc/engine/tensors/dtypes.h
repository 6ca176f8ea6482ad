// What the kernels need to know about torch's dtypes.
#pragma once

#include <c10/core/Scalar.h>
#include <c10/core/ScalarType.h>

#include <optional>

#include "plan/arguments.h"

namespace gemscopy::engine {

// The kernels' code for a cast, which is layout::kRaw between equal dtypes. Nothing if no kernel does it.
std::optional<int> cast_between(c10::ScalarType src, c10::ScalarType dst);

// Torch 2.11 turns an overflow into NaN, and 2.13 into the largest value.
bool torch_saturates_e4m3();

template <c10::ScalarType... kDtypes>
bool is_one_of(c10::ScalarType dtype) {
  return ((dtype == kDtypes) || ...);
}

// The dtypes that aten's CUDA kernels take, in every supported torch. Each set holds the one before.
bool is_classic(c10::ScalarType dtype);   // bool, the signed integers, uint8, floats from 16 bits, complex64 and 128
bool is_number(c10::ScalarType dtype);    // complex32, the 8-bit floats and the wider unsigned integers
bool is_copyable(c10::ScalarType dtype);  // plain bits and packed 4-bit floats

// Nothing unless the sums take the dtype, as they do every classic one that is real.
std::optional<layout::Element> summed_element(c10::ScalarType dtype);

// `value` as one element, with fill_'s range check. Nothing for dtypes that hold no plain numbers.
std::optional<plan::ElementBytes> element_of(const c10::Scalar& value, c10::ScalarType dtype);

}  // namespace gemscopy::engine
