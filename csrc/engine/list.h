// The list job: many moves in few launches.
#pragma once

#include "engine/operand.h"

namespace gemscopy::engine {

struct Transfer {
  Operand dst, src;  // src broadcasts to dst
};

// As if one after another.
void transfer_in_order(at::ArrayRef<Transfer> transfers, bool non_blocking = false);
// For destinations known to overlap neither each other nor any source.
void transfer_disjoint(at::ArrayRef<Transfer> transfers, bool non_blocking = false);

}  // namespace gemscopy::engine
