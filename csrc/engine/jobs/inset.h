// A remap with constant edges: a new tensor, part of which holds the source.
#pragma once

#include "engine/jobs/remap.h"

namespace gemscopy::engine {

// Each rule has a constant edge or is the default, and some of the source lands inside the result.
struct InsetBuilder : RemapBuilder {
  using RemapBuilder::RemapBuilder;

  // The result then is the same view of a copy of this tensor's whole storage, with the source written over it. The
  // source may have another dtype. False if the strides are too tangled.
  bool lay_over(const at::Tensor& backdrop);

  at::Tensor run() const;

 private:
  const at::Tensor* backdrop_ = nullptr;
};

}  // namespace gemscopy::engine
