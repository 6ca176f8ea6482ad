// The indexed jobs of the ops that take one index tensor and a dimension. A 0-dim tensor counts as having one element.
#pragma once

#include "engine/jobs/indexed.h"
#include "ops/common/names.h"

namespace gemscopy::ops {

inline bool is_index_dtype(const Tensor& index) { return is_one_of<at::kLong, at::kInt>(index.scalar_type()); }
// Those that aten's kernels for x[i] and x[i] = v take.
inline bool is_indexed_dtype(at::ScalarType dtype) { return is_number(dtype) && !c10::isBarebonesUnsignedType(dtype); }

// `index` is a vector, each of whose elements names a whole slice. Raises if it does not fit the table.
IndexedBuilder slices_along(const Tensor& table, int64_t dim, const Tensor& index);
// `index` has an element for each that moves. Raises likewise.
IndexedBuilder elements_along(const Tensor& table, int64_t dim, const Tensor& index);

}  // namespace gemscopy::ops
