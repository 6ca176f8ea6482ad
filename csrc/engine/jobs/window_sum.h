// The window sum job, for tensors.
#pragma once

#include "engine/runtime/declined.h"
#include "engine/tensors/operand.h"
#include "plan/arguments.h"

namespace gemscopy::engine {

using layout::Spread;
using layout::SpreadKind;

// Nothing is empty, the tensors share no byte and have no obstacle, and their dtype has a `summed_element`.
struct WindowSumBuilder {
  // Where one of the result's dimensions lies in the source: in which dimension, and in steps of how many indices.
  struct Place {
    int64_t dim = 0, step = 0;
  };
  struct Dimension {
    Spread spread;  // without sizes or strides, but for the source's size
    Place place, of_taps{};
  };

  c10::SmallVector<Dimension, 5> dims;  // the result's. No more than three have a spread
  layout::Addition addition = layout::Addition::kWide;
  std::optional<at::MemoryFormat> copied_to;  // where aten's kernel copies the source into a format, so may we

  // Starts with dimensions that are the source's own.
  explicit WindowSumBuilder(int64_t rank);
  Obstacle obstacle(const Operand& dst, const at::Tensor& src) const;
  void run(const at::Tensor& dst, const at::Tensor& src) const;

 private:
  layout::WindowSum layout_of(const layout::View& dst, const layout::View& src, at::ScalarType dtype) const;
};

}  // namespace gemscopy::engine
