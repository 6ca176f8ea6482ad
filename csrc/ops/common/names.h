// The names that every op's file uses.
#pragma once

#include <ATen/core/Tensor.h>

#include "engine/allocate.h"
#include "engine/dtypes.h"
#include "engine/embed.h"
#include "engine/fill.h"
#include "engine/list.h"
#include "engine/move.h"

namespace gemscopy::ops {

using namespace engine;
using at::Tensor;
using at::TensorList;
using c10::DispatchKeySet;
using c10::SymIntArrayRef;

}  // namespace gemscopy::ops
