// Counts launches, and the work that goes to aten.
#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include <atomic>
#include <map>
#include <optional>

#include "plan/variants.h"

namespace gemscopy::engine {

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
  kInvalid,
  kForeignMemory,
  kTorchVersion,
  kLayout,
  kNotFaster,
  kOverlap,
  kMaskIndex,
  kAccumulate,
  kDeterministic,
  kGraphCapture,
  kNoStaging,
  kTooSmall,
  kWouldWait,
  kExcluded,
  kCount,
};

// Why our kernels cannot do a job, or nothing if they can.
using Obstacle = std::optional<Reason>;

// Thrown by a job that only the override asks for, if it meets an obstacle late. The whole call then goes to aten.
struct Declined {
  Reason reason;
};

const char* name_of(Reason reason);
void count_launch(const plan::Variant& variant);
void count_engine_copies(int64_t count);
void count_fallback(Reason reason);
// The reason that this thread has counted last, once.
Obstacle take_last_fallback();

using Counter = std::atomic<uint64_t>;
Counter& calls_of(const std::string& op);
void count_call(Counter& calls, int change = 1);

// While it lives, nothing that this thread does is counted or profiled.
class Aside {
 public:
  Aside();
  Aside(const Aside&) = delete;
  ~Aside();

  static bool is_active();

 private:
  bool was_active_;
};

// While it lives, the override hands all of this thread's calls to aten.
class ByAten {
 public:
  ByAten();
  ByAten(const ByAten&) = delete;
  ~ByAten();

  static bool is_active();

 private:
  bool was_active_;
};

// Counts one fallback. While it lives, the calls that aten makes for it do not count as further ones.
class Counted {
 public:
  explicit Counted(Reason reason);
  Counted(const Counted&) = delete;
  ~Counted();

 private:
  bool was_counted_;
};

// As Counted, and aten keeps to its own kernels, without autograd or version bumps.
class Fallback {
 public:
  explicit Fallback(Reason reason) : counted_(reason) {}

 private:
  Counted counted_;
  c10::impl::ExcludeDispatchKeyGuard below_autograd_{c10::autograd_dispatch_keyset_with_ADInplaceOrView};
  ByAten by_aten_;
};

}  // namespace gemscopy::engine
