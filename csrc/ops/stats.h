// Counts launches, and the work that goes to aten.
#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include <optional>

#include "plan/variants.h"

namespace gemscopy::ops {

enum class Reason {
  kNotCuda,
  kCrossDevice,
  kTensorKind,
  kConjOrNeg,
  kDtype,
  kMisaligned,
  kNoDriver,
  kDriverTooOld,
  kNoCode,
  kLoadFailed,
  kCompiler,
  kVmap,
  kNotFaster,
  kCount,
};

// Why our kernels cannot do a job, or nothing if they can.
using Obstacle = std::optional<Reason>;

const char* name_of(Reason reason);
void count_launch(const plan::Variant& variant);
void count_fallback(Reason reason);

// Counts one fallback. While it lives, aten runs its own kernels, without autograd or version bumps.
class Fallback {
 public:
  explicit Fallback(Reason reason);
  Fallback(const Fallback&) = delete;
  ~Fallback();

  static bool is_active();

 private:
  c10::impl::ExcludeDispatchKeyGuard below_autograd_{c10::autograd_dispatch_keyset_with_ADInplaceOrView};
  bool was_active_;
};

}  // namespace gemscopy::ops
