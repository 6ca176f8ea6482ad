// The names that every op's file uses.
#pragma once

#include <ATen/core/Tensor.h>

#include "engine/jobs/inset.h"
#include "engine/tensors/allocate.h"
#include "engine/tensors/dtypes.h"
#include "ops/common/transfer.h"

namespace gemscopy::ops {

using namespace engine;
using at::Tensor;
using at::TensorList;
using c10::DispatchKeySet;
using c10::SymIntArrayRef;

}  // namespace gemscopy::ops
